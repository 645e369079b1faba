//! Settings that come from files.

use crate::sandbox::Sandbox;

fn xml(name: &str, rest: &str) -> String {
    format!("<configuration><property><name>{name}</name>{rest}</property></configuration>")
}

#[test]
fn a_final_property_holds_against_later_files_but_not_against_the_command_line() {
    const NAME: &str = "mapreduce.job.reduces";
    let sandbox = Sandbox::new()
        .file("final", xml("mapred.reduce.tasks", "<final>true</final><value>3</value>"))
        .file("empty", xml(NAME, "<final>true</final>"))
        .file("loose", xml(NAME, "<value>4</value><final>false</final>"))
        .file(
            "short",
            format!(
                "<configuration><property name='{NAME}' value='5' final='true'/></configuration>"
            ),
        )
        .file("later", xml(NAME, "<value>2</value>"));
    for (options, want, is_ignored) in [
        ("-conf final -conf later", "3\n", true),
        ("--site final -conf later", "3\n", true),
        ("--site final --site later", "3\n", true),
        ("-conf short -conf final", "5\n", true),
        ("-conf empty -conf later", "1\n", true),
        ("-conf final -conf final", "3\n", false),
        ("-conf loose -conf later", "2\n", false),
        ("-conf final -D mapreduce.job.reduces=7", "7\n", false),
    ] {
        let ran = sandbox.succeed(&format!("streamrun getconf {options} -confKey {NAME}"));
        assert_eq!(
            (&*ran.stdout, ran.stderr.contains("already final")),
            (want, is_ignored),
            "{options}"
        );
    }
}

#[test]
fn a_sites_committer_is_accepted_and_a_jobs_own_is_not() {
    const NAME: &str = "mapred.output.committer.class";
    let direct = "<value>org.apache.hadoop.mapred.DirectFileOutputCommitter</value>";
    let sandbox = Sandbox::new().file("in", "a\n").file("site.xml", xml(NAME, direct));
    let run = |options: &str| {
        sandbox.run(&format!("streamrun --overwrite {options} -input in -output out -mapper cat"))
    };
    assert!(!run("--site site.xml").exits(0).stderr.contains("WARN"));
    assert_eq!(sandbox.read("out/part-00000"), "a\t\n");
    run(&format!("-D {NAME}=org.apache.hadoop.mapred.FileOutputCommitter")).exits(0);
    run("--site mapreduce.outputcommitter.factory.class=a.Factory").exits(0);
    run("-conf site.xml").exits(1).logs("give it with --site");
    run(&format!("--site site.xml -D {NAME}=my.Own")).exits(1).logs(NAME);
    run("--site mapreduce.input.pathFilter.class=my.Filter").exits(1).logs("pathFilter");
}
