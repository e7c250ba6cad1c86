//! The command line: exit status, files, and users' text.

use std::io::Read;

use crate::help::Desk;

const SMALL: &str = r#"duration = "10s"
checks = ["group.g.lag.peak < 100"]
topic.t = { partitions = 2 }
producer.p = { topic = "t", rate = "50/s" }
group.g = { topic = "t", service = "1ms" }
"#;

#[test]
fn the_verdict_reads_well() {
    insta::assert_snapshot!(Desk::with(&[]).ok("run conveyor"));
}

#[test]
fn the_same_seed_gives_the_same_bytes() {
    let desk = Desk::with(&[("s.toml", SMALL)]);
    for line in ["run s.toml --out a", "run s.toml --out b", "run s.toml --out c --seed 2"] {
        desk.ok(line);
    }
    for name in [
        "summary.json",
        "timeseries.csv",
        "events.csv",
        "lag.svg",
        "lag.png",
        "latency.svg",
        "latency.png",
        "report.html",
        "report.md",
    ] {
        assert_eq!(desk.read(&format!("a/{name}")), desk.read(&format!("b/{name}")), "{name}");
    }
    assert_ne!(desk.read("a/timeseries.csv"), desk.read("c/timeseries.csv"));
    let series = desk.read("a/timeseries.csv");
    assert!(
        series.starts_with("time,group.g.lag,")
            && series.contains("group.g.by_partition.t.1.lag")
            && series.lines().count() == 12
    );
}

#[test]
fn the_exit_status_tells_failed_checks_from_bad_input() {
    let desk = Desk::with(&[("s.toml", SMALL)]);
    assert_eq!(desk.lagsim("run s.toml --set group.g.paused=true --junit j.xml").code, 1);
    assert!(desk.read("j.xml").contains(r#"name="group.g.lag.peak &lt; 100"><failure"#));
    desk.refuses("run s.toml --set group.g.servce=1ms", "did you mean `service`?");
    desk.refuses("run burst-76k", "did you mean `burst-67k`?");
    desk.refuses("run s.toml --variant nope", "unknown variant");
    desk.refuses("run s.toml --out s.toml/x", "cannot write");
}

#[test]
fn a_run_clears_its_own_stale_files_and_touches_no_others() {
    let desk = Desk::with(&[("s.toml", SMALL), ("o/notes.txt", "mine"), ("p/report.md", "mine")]);
    desk.ok("run s.toml --out o --set broker.memory_base=1MB");
    assert!(desk.has("o/memory.png"));
    desk.ok("run s.toml --out o");
    assert!(!desk.has("o/memory.png"));
    desk.refuses("run s.toml --out p", "did not write this file");
    desk.refuses("run s.toml --junit o/notes.txt", "will not be replaced");
    desk.refuses("new s.toml", "will not be replaced");
    assert_eq!(
        [desk.read("o/notes.txt"), desk.read("p/report.md"), desk.read("s.toml")],
        ["mine", "mine", SMALL]
    );
}

#[test]
fn a_closed_pipe_ends_quietly_and_keeps_the_exit_status() {
    let desk = Desk::with(&[("s.toml", SMALL)]);
    for (line, status) in [
        ("schema", 0),
        ("list", 0),
        ("--help", 0),
        ("compare s.toml", 0),
        ("run s.toml --json --set group.g.paused=true", 1),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = desk.command(line).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(status), vec![]), "{line}");
    }
}

#[test]
fn a_folder_in_use_is_refused_until_its_command_is_killed() {
    let desk = Desk::with(&[("s.toml", SMALL)]);
    let mut long = desk.command("run s.toml --out o --set duration=1000d");
    let mut first = long.stderr(std::process::Stdio::piped()).spawn().unwrap();
    // The command prints its note about a long run after it has taken the folder.
    first.stderr.take().unwrap().read_exact(&mut [0]).unwrap();
    let others = ["run s.toml --out o", "compare s.toml --out o"].map(|line| desk.lagsim(line));
    first.kill().unwrap();
    first.wait().unwrap();
    for other in others {
        assert!(other.code == 2 && other.err.contains("is in use"), "{}", other.err);
    }
    desk.ok("run s.toml --out o");
}

#[test]
fn half_written_files_are_cleared_and_the_users_are_kept() {
    let strays = ["o/.lagsim-half-written-abcdef.tmp"];
    let own = ["o/.lagsim-Backup", "o/.lagsim-Backup.tmp", "o/x7Kq2B.tmp"];
    let desk = Desk::with(&[("s.toml", SMALL)]);
    strays.iter().chain(&own).for_each(|name| desk.write(name, "text"));
    desk.ok("run s.toml --out o");
    assert!(!strays.iter().any(|name| desk.has(name)) && own.iter().all(|name| desk.has(name)));
}

#[test]
fn the_starter_runs_and_check_fills_in_defaults() {
    let desk = Desk::with(&[]);
    desk.ok("new mine.toml");
    desk.ok("run mine.toml");
    let group = &desk.json("check mine.toml --json")["group"]["billing"];
    assert_eq!(
        (&group["max_poll_interval"], &group["service"]["p50"]),
        (&300.into(), &0.002.into())
    );
    assert_eq!(
        desk.json("schema")["properties"]["group"]["additionalProperties"]["properties"]["max_poll_records"]
            ["default"],
        500
    );
    assert!(desk.ok("completions bash").contains("--variant"));
}

#[test]
fn users_text_stays_text() {
    let odd = r#"=<script>alert(1)</script>, \"x\" | *y* 日本 \u001b"#;
    let scenario = format!(
        "title = \"{odd}\"\nevent = [{{ name = \"{odd}\", at = \"1s\" }}]\n{SMALL}group.\"{odd}\" = {{ topic = \"t\", service = \"1s\" }}"
    );
    let desk = Desk::with(&[("s.toml", &scenario)]);
    assert!(!desk.ok("run s.toml --out o").contains('\u{1b}'));
    let markdown = desk.read("o/report.md");
    for text in [
        &desk.read("o/report.html"),
        &desk.read("o/lag.svg"),
        markdown.split("```toml").next().unwrap(),
    ] {
        assert!(text.contains("&lt;script&gt;") && !text.contains("<script>alert"));
    }
    assert!(!desk.read("o/lag.svg").contains('\u{1b}'));
    assert!(desk.read("o/events.csv").contains("1,event,\"'=<script>"));
}

#[test]
fn theme_and_size_change_the_charts() {
    let desk = Desk::with(&[("s.toml", SMALL)]);
    desk.ok("run s.toml --out o --theme dark --size 1280x720");
    let svg = desk.read("o/lag.svg");
    assert!(svg.contains(r#"width="1280" height="720""#) && svg.contains("#14181D"));
}

#[test]
fn a_run_does_not_replace_its_own_input() {
    let desk = Desk::with(&[("s.toml", SMALL)]);
    desk.ok("run s.toml --set producer.p.rate=900/s --out o");
    let before = desk.read("o/timeseries.csv");
    let trace = "{trace=\"o/timeseries.csv\",column=\"group.g.lag\",per=\"1s\"}";
    for flag in ["--observed o/timeseries.csv", &format!("--set 'producer.p.rate={trace}'")] {
        desk.refuses(&format!("run s.toml --out o {flag}"), "this input would be replaced");
    }
    assert_eq!(desk.read("o/timeseries.csv"), before);
}

#[cfg(target_os = "linux")]
#[test]
fn junit_goes_through_a_link_and_a_full_disk_gets_a_plain_message() {
    let desk = Desk::with(&[("s.toml", SMALL), ("real.xml", "")]);
    std::os::unix::fs::symlink("real.xml", desk.0.path().join("link.xml")).unwrap();
    desk.ok("run s.toml --junit link.xml");
    assert!(desk.read("real.xml").contains("<testsuite"));
    desk.refuses("run s.toml --junit /dev/full", "free some space");
    desk.refuses("run s.toml --out real.xml/o", "cannot write");
}

#[test]
fn with_no_clock_observed_times_of_day_count_from_the_first_row() {
    let text = "duration = '10h'\nstep = '10s'\ntopic.t.backlog = 100\ngroup.g = { topic = 't', service = '1s', commit = 'record' }";
    let desk =
        Desk::with(&[("s.toml", text), ("lag.csv", "time,lag\n09:00:00,100\n09:00:50,50\n")]);
    assert_eq!(desk.json("run s.toml --observed lag.csv --json")["observed"]["error"], 0.0);
}

#[test]
fn overrides_and_variants_add_to_what_is_there() {
    let desk = Desk::with(&[(
        "s.toml",
        &format!(
            "{SMALL}variant.a.checks = 'none'\nvariant.b = {{ extends = 'a', checks = 'group.g.lost == 0' }}"
        ),
    )]);
    let events = "--set 'event=[{at=\"1s\"}]' --set 'event=[{at=\"9s\"}]'";
    assert!(desk.ok(&format!("check s.toml --variant b {events}")).contains("2 events"));
    desk.write("s.toml", format!("{SMALL}sweep.vary.group.g.consumerz = '1..3'"));
    desk.refuses("check s.toml", "consumerz");
}

#[test]
fn a_run_that_fails_lays_claim_to_no_file() {
    let events = "event = [{ at = '1s', set.topic.t.partitions = 8 }, { at = '2s', set.topic.t.partitions = 4 }]";
    let desk = Desk::with(&[("s.toml", SMALL), ("bad.toml", &format!("{SMALL}{events}"))]);
    desk.refuses("run bad.toml --out o", "cannot remove partitions");
    desk.write("o/report.md", "mine");
    desk.refuses("run s.toml --out o", "did not write this file");
}

const BEHIND: &str = r#"duration = "2m"
topic.t = { partitions = 2, backlog = 200 }
producer.p = { topic = "t", rate = "15/s" }
group.g = { topic = "t", service = "100ms" }
"#;

#[test]
fn a_file_that_the_user_has_edited_is_neither_replaced_nor_removed() {
    let desk = Desk::with(&[("s.toml", BEHIND), ("lag.csv", "time,lag\n0,200\n50,450\n100,700\n")]);
    let fit = "fit s.toml --observed lag.csv --vary group.g.service=50ms..200ms";
    for (line, name) in [
        ("advise s.toml --seeds 1", "advice.toml"),
        (fit, "fitted.toml"),
        ("run s.toml", "report.md"),
        ("sweep s.toml", "ranking.csv"),
    ] {
        let (line, path) = (format!("{line} --out {name}-out"), format!("{name}-out/{name}"));
        desk.ok(&line);
        desk.ok(&line);
        let edited = desk.read(&path) + "# mine\n";
        desk.write(&path, &edited);
        desk.refuses(&line, "edited since lagsim wrote it");
        desk.lagsim(&format!("run s.toml --out {name}-out"));
        assert_eq!(desk.read(&path), edited, "{line}");
    }
}

#[test]
fn a_folder_of_an_earlier_release_is_taken_over_but_for_scenarios_and_newer_files() {
    let list = "advice.json\nadvice.toml\nlag.svg\nmemory.png\n";
    let old = ["o/advice.json", "o/advice.toml", "o/lag.svg", "o/memory.png"];
    let desk = Desk::with(&[("s.toml", SMALL)]);
    old.iter().for_each(|name| desk.write(name, "old"));
    desk.write("o/.lagsim-files", list);
    let edited = std::fs::File::options().write(true).open(desk.0.path().join("o/memory.png"));
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(60);
    edited.unwrap().set_modified(later).unwrap();
    desk.ok("run s.toml --out o");
    assert!(!desk.has("o/advice.json") && desk.read("o/lag.svg").starts_with("<svg"));
    assert_eq!([desk.read("o/advice.toml"), desk.read("o/memory.png")], ["old", "old"]);
}
