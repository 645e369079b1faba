//! A job reads all of its input, in one version, and never writes over it.

use crate::sandbox::Sandbox;

/// Enough for the lines to reach the mapper by `splice`.
fn lines(word: &str) -> String {
    (0..20_000).map(|number| format!("<a>{word}{number:06}</a>\n")).collect()
}

/// The first mapper runs `change` after it has read its split.
fn with_change(change: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let home = sandbox.path("");
    let script = format!("cat; cd '{}'; if mkdir once; then {change}; fi", home.display());
    sandbox.file("m.sh", script).file("in", lines("old")).file("next", lines("new"))
}

const JOB: &str = "streamrun --threads 1 -D mapreduce.map.failures.maxpercent=100 -files m.sh \
    -output out -mapper 'sh m.sh'";

#[test]
fn an_input_that_changes_under_a_map_stops_the_job() {
    for (change, message) in [
        ("mv next in", "was replaced by another file"),
        ("cp -p in copy; mv copy in", "was replaced by another file"),
        ("cat next > in", "was rewritten"),
        ("cat next next > in", "was rewritten"),
        ("touch -r in time; cat next > in; touch -r time in", "was rewritten"),
        // No sample covers this byte, so only the time shows the change.
        ("printf X | dd of=in bs=1 seek=5000 conv=notrunc; touch -d tomorrow in", "was rewritten"),
    ] {
        let sandbox = with_change(change);
        sandbox.run(&format!("{JOB} -input in")).exits(1).logs(&format!("/in {message}"));
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn a_change_is_seen_in_every_input_format() {
    let package = "org.apache.hadoop.mapred";
    let sequence = format!(
        "streamrun -input in -output seq -mapper cat -outputformat {package}.SequenceFileOutputFormat; mv seq/part-00000 in"
    );
    for (prepare, options) in [
        ("true", format!("-input in -inputformat {package}.KeyValueTextInputFormat")),
        ("true", format!("-input in -inputformat {package}.lib.CombineTextInputFormat")),
        ("seq 3 > in", format!("-input in -inputformat {package}.lib.NLineInputFormat")),
        ("true", "-input in -inputreader 'StreamXmlRecordReader,begin=<a>,end=</a>'".to_owned()),
        ("gzip in; mv in.gz in; ln -s in in.gz", "-input in.gz".to_owned()),
        (&sequence, format!("-input in -inputformat {package}.SequenceFileAsTextInputFormat")),
    ] {
        with_change("mv next in")
            .run(&format!("{prepare}; {JOB} {options}"))
            .exits(1)
            .logs("was replaced by another file");
    }
}

#[test]
fn an_input_that_only_grows_or_changes_its_mode_is_read() {
    for change in ["cat next >> in", "chmod 600 in; ln in other"] {
        let sandbox = with_change(change);
        sandbox.succeed(&format!("{JOB} -input in"));
        assert_eq!(sandbox.read("out/part-00000").matches("old").count(), 20_000);
    }
}

#[test]
fn a_folder_that_cannot_be_entered_stops_the_job() {
    let sandbox = Sandbox::new().file("logs/a/day/x", "a\n").file("logs/b/day/x", "b\n");
    // Root enters any folder, unless it gives up its capabilities.
    let user = "$([ $EUID = 0 ] && echo setpriv --bounding-set=-all --inh-caps=-all)";
    let job = "streamrun -D mapreduce.input.fileinputformat.input.dir.recursive=true -output out";
    for mode in ["000", "444"] {
        for input in ["logs/*/day/x", "logs/*/day/*", "logs/*/*/x", "logs/{a,b}/day", "logs"] {
            let line = format!("chmod {mode} logs/b; {user} {job} -input '{input}'");
            let ran = sandbox.run(&line);
            sandbox.succeed("chmod 755 logs/b");
            ran.exits(5).logs("logs/b").logs("Permission denied");
        }
    }
    sandbox.succeed(&format!("touch logs/file; mkdir logs/c; {job} -input 'logs/*/day/x'"));
}

#[test]
fn a_report_or_counters_file_never_replaces_what_the_command_reads() {
    const XML: &str = "<configuration/>\n";
    let sandbox = Sandbox::new().file("data/deep/kept", XML).file("in", "a\n");
    sandbox.succeed("ln data/deep/kept hard; ln -s data/deep/kept soft");
    for command in [
        "-input data/deep -output out",
        "-input 'in,d*/*/k*' -output out",
        "-D mapreduce.input.fileinputformat.input.dir.recursive=true -input data -output out",
        "-input data -output out -jobconf mapreduce.input.fileinputformat.input.dir.recursive=true",
        "-input missing soft -output out -misspelt",
        "-files in,soft#alias -input in -output out",
        "-files data -input in -output out",
        "-input in -output out -cacheFile soft#alias",
        "-conf soft -input in -output out",
        "--site soft -input in -output out",
        "check -input soft",
        "submit -files soft -input in -output out",
        "counters soft",
        "counters < soft",
    ] {
        // `counters` writes no report.
        let report = (!command.starts_with("counters")).then_some("--report");
        for option in report.into_iter().chain(["--counters-json"]) {
            sandbox
                .run(&format!("streamrun {command} {option} hard"))
                .exits(1)
                .logs(&format!("{option} would replace hard"));
            assert_eq!(sandbox.read("hard"), XML);
        }
    }
}

#[test]
fn an_older_report_that_the_job_does_not_read_is_replaced() {
    let sandbox = Sandbox::new().file("in/a", "a\n").file("in/_r.html", "").file("c.json", "");
    sandbox.succeed("streamrun -input in -output out -cmdenv TO=c.json --report in/_r.html --counters-json c.json");
    assert!(
        sandbox.read("in/_r.html").contains("<html")
            && sandbox.read("c.json").contains("SUCCEEDED")
    );
}
