//! Checks as a JUnit report, for CI.

use minijinja::HtmlEscape;

use crate::error::printable;
use crate::report::Judgement;

/// Each suite is a name and its checks.
pub fn junit(suites: &[(String, Vec<Judgement>)]) -> String {
    let xml = |text: &str| HtmlEscape(&printable(text)).to_string();
    let mut text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n".to_owned();
    for (name, checks) in suites {
        let name = xml(name);
        let failures = checks.iter().filter(|check| !check.has_passed).count();
        text += &format!(
            "  <testsuite name=\"{name}\" tests=\"{}\" failures=\"{failures}\">\n",
            checks.len()
        );
        for check in checks {
            let failure = if check.has_passed {
                String::new()
            } else {
                let remark =
                    check.left_out.as_ref().map_or(String::new(), |why| format!(". {why}"));
                format!("<failure message=\"the value is {}\"/>", xml(&(check.shown() + &remark)))
            };
            text += &format!(
                "    <testcase classname=\"{name}\" name=\"{}\">{failure}</testcase>\n",
                xml(&check.text)
            );
        }
        text += "  </testsuite>\n";
    }
    text + "</testsuites>\n"
}
