//! Takes passwords, JAAS lines and the credentials of URLs out of text that lagsim repeats.

use std::sync::LazyLock;

use regex_lite::Regex;

/// In a match, the text between the first group and the second is the secret.
const PATTERNS: [&str; 5] = [
    // `https://user:password@host`, up to the last `@`, since a password may hold `@` and `/`.
    r#"(://)(?:[^\s/:@'"`]*:[^\s'"`]*|[^\s/'"`]+)(@)"#,
    // `sasl.password = ...` or `"client_secret": ...`, up to the end of the line or of a quotation.
    // A table is no secret, since a group may be named `token`.
    r#"(?im)((?:passw(?:or)?d|passphrase|pwd|secret(?:[._-]?(?:access[._-]?)?key)?|jaas[._-]?config|token|api[._-]?key|user[._-]?info|key[._-]pem|keystore[._-]key|authorization)\\?["']?[ \t]*[=:][ \t]*)[^\s{].*?(`[ ,.;:]|`?$)"#,
    // `--password ...`
    r"(?i)(--(?:[a-z]+-)*(?:password|secret|token)[ \t]+)\S+",
    // A JAAS line with no key before it
    r"(LoginModule[ \t]+)(?:required|requisite|sufficient|optional).*",
    // A private key, which takes several lines
    r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)(?s:.*?)(?:-----END [A-Z ]*KEY-----|\z)",
];

/// Returns `text` with its secrets hidden: `sasl.password=abc` becomes `sasl.password=(hidden)`.
pub fn hidden(text: &str) -> String {
    static SECRETS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        PATTERNS.map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
    });
    let hide =
        |text: String, secret: &Regex| secret.replace_all(&text, "${1}(hidden)${2}").into_owned();
    SECRETS.iter().fold(text.to_owned(), hide)
}

#[cfg(test)]
mod tests {
    use super::hidden;

    #[test]
    fn secrets_go_and_the_rest_stays() {
        for (text, shown) in [
            ("see https://me:S3@CRET@host/a@b", "see https://(hidden)@b"),
            ("a=1\nssl.key.password = S3 CRET\nb=2", "a=1\nssl.key.password = (hidden)\nb=2"),
            (r#"{"client_secret": "S3CRET"}"#, r#"{"client_secret": (hidden)"#),
            ("KAFKA_SASL_JAAS_CONFIG: x required", "KAFKA_SASL_JAAS_CONFIG: (hidden)"),
            ("PlainLoginModule required user_a=\"S3CRET\";", "PlainLoginModule (hidden)"),
            ("basic.auth.user.info=me:S3CRET", "basic.auth.user.info=(hidden)"),
            ("`pwd=S3`CRET` is no row", "`pwd=(hidden)` is no row"),
            ("kcat --password S3CRET -b x", "kcat --password (hidden) -b x"),
        ] {
            assert_eq!(hidden(text), shown);
        }
        for text in ["group.password-reset.consumers = 2", "topic.token = {}", "http://host/a@b"] {
            assert_eq!(hidden(text), text);
        }
    }
}
