//! Secrets reach the tasks and Hadoop, and nothing that the driver prints or stores.

use crate::sandbox::{Ran, Sandbox};
use crate::submit::{FAILS, SUCCEEDS, cluster, submit};

const KEPT: &str = "--report report.html --counters-json counters.json";
/// Tells its arguments and its whole environment in every way that a task can, and fails.
const TELLER: &str = r#"all="$* $(env | grep swordfish | tr '\n' ' ')"; echo "$all" >> "$SEEN"
printf '%s\n' "$all" "reporter:status:$all" "reporter:oops $all" >&2; exit 1"#;

#[track_caller]
fn assert_hidden(sandbox: &Sandbox, ran: &Ran, secret: &str) {
    let stored = sandbox.run("cat report.html counters.json ../state/streamrun/history/*").stdout;
    for text in [&ran.stdout, &ran.stderr, &stored] {
        assert!(!text.contains(secret), "{secret} is in:\n{text}");
    }
}

fn conf(properties: &[(&str, &str)]) -> String {
    let each = properties.iter().map(|(name, value)| {
        format!("<property><name>{name}</name><value>{value}</value></property>")
    });
    format!("<configuration>{}</configuration>", String::from_iter(each))
}

#[test]
fn a_secret_in_any_spelling_reaches_the_task_and_nothing_else() {
    for (generic, streaming, arguments) in [
        ("-D fs.s3a.secret.key=swordfish", "", ""),
        ("-Dfs.azure.account.key.a=swordfish", "", ""),
        ("-D=db.password=swordfish -D mapreduce.job.name=swordfish", "", ""),
        ("--site=ssl.keystore.pass=swordfish", "", ""),
        ("-D mapreduce.map.env=A=1,API_KEY=swordfish,B=2", "", ""),
        ("-D mapreduce.map.env.GH_TOKEN=swordfish", "", ""),
        ("-D db=postgres://me:swordfish@db/shop", "", ""),
        ("-D a=swordfish -D 'db.password=${a}'", "", ""),
        ("-D my.pin=swordfish -D 'hadoop.security.sensitive-config-keys=x,pin$'", "", ""),
        ("-conf secret.xml", "", ""),
        ("-conf patterns.xml", "-cmdenv DSN=swordfish", ""),
        ("", "-jobconf oauth.token=swordfish", ""),
        ("", "-cmdenv 'DB_PASSWORD=swordfish and more'", ""),
        ("", "", "--password swordfish"),
    ] {
        let sandbox = Sandbox::new()
            .file("in", "a\n")
            .file("m.sh", TELLER)
            .file("secret.xml", conf(&[("db.password", "swordfish")]))
            .file("patterns.xml", conf(&[("hadoop.security.sensitive-config-keys", "^DSN$")]));
        let job = format!(
            "streamrun {KEPT} {generic} -files m.sh -input in -output out -cmdenv SEEN=$PWD/seen {streaming} -mapper 'sh m.sh {arguments}'"
        );
        let ran = sandbox.run(&job).exits(1).logs("<redacted>").logs("--only-task");
        assert!(sandbox.read("seen").contains("swordfish"), "{job}");
        assert_hidden(&sandbox, &ran, "swordfish");
    }
}

#[test]
fn the_replay_command_runs_once_its_variables_are_set() {
    let sandbox = Sandbox::new().file("in", "a\n").file("m.sh", TELLER);
    let job = r#"-D stream.num.map.output.key.fields=2 -files m.sh -input in -output out \
        -cmdenv SEEN=$PWD/seen -cmdenv "DB_PASSWORD=swordfish'\"" -mapper 'sh m.sh --pwd 1 -n 1'"#;
    for program in ["streamrun", "streamrun exec -- mapred streaming -fs local"] {
        let ran = sandbox.run(&format!("{program} {job}")).exits(1);
        let ran = ran.logs("first set DB_PASSWORD, JOB_PWD\n").logs("key.fields=2").logs(" -n 1");
        assert_hidden(&sandbox, &ran, "swordfish");
        let replay = ran.stderr.lines().find(|line| line.contains("--only-task")).unwrap();
        sandbox.succeed("rm seen");
        sandbox.run(replay).logs("DB_PASSWORD");
        assert!(!sandbox.path("seen").exists());
        let again = sandbox.run(&format!("DB_PASSWORD=swordfish2 JOB_PWD=7; {replay}")).exits(1);
        assert_hidden(&sandbox, &again, "swordfish");
        assert!(sandbox.read("seen").starts_with("--pwd 7 -n 1 "));
        assert!(sandbox.read("seen").contains("DB_PASSWORD=swordfish2 "));
    }
}

#[test]
fn errors_hints_and_notices_do_not_quote_a_secret() {
    for (words, said) in [
        ("-input in -output out -mapper cat -D db.password=swordfish", "first set DB_PASSWORD"),
        ("-input in -output out -cmdenv=TOKEN=swordfish", "no = form"),
        ("-input s3a://id:swordfish@bucket/in -output out", "s3a://id:<redacted>@bucket"),
        ("-D $'db.password=swordfish\\1' -input in -output out", "control character"),
        ("-D $'db.password=swordfish\\xff' -input in -output out", "not UTF-8"),
        ("-input in -output out -mapper cat -mapper 'x --token swordfish'", "second -mapper"),
        ("-input in -output out -mapper 'cat --token \"swordfish\" | sort'", "sh -c"),
        ("exec -- hadoop fs -ls s3a://id:swordfish@bucket/", "s3a"),
    ] {
        let sandbox = Sandbox::new().file("in", "a\n");
        let ran = sandbox.run(&format!("streamrun {words}")).logs(said);
        assert_hidden(&sandbox, &ran, "swordfish");
    }
}

#[test]
fn check_masks_its_commands_and_its_evidence() {
    let sandbox = Sandbox::new().file("in", "a\n").file("m.sh", "echo $TOKEN $$");
    let job = "-files m.sh -input in -mapper 'sh m.sh' -cmdenv TOKEN=swordfish";
    let ran = sandbox.run(&format!("streamrun check {KEPT} {job}")).exits(1);
    assert_hidden(&sandbox, &ran.prints("<redacted>").prints("first set JOB_TOKEN"), "swordfish");
}

#[test]
fn masking_leaves_records_and_ordinary_counters_alone() {
    let script = "echo $TOKEN; printf 'reporter:counter:g,%s,1\\n' $TOKEN input >&2";
    // The input makes two splits.
    let sandbox = Sandbox::new().file("in", "a\n").file("m.sh", script);
    let job = "-files m.sh -input in -output out -mapper 'sh m.sh' -cmdenv TOKEN=swordfish -cmdenv PASS=input";
    let ran = sandbox.succeed(&format!("streamrun {KEPT} {job}"));
    assert_eq!(
        ["Map input records", "input", "<redacted>"].map(|name| ran.counter(name)),
        [1, 2, 2]
    );
    assert_eq!(sandbox.read("out/part-00000"), "swordfish\t\n".repeat(2));
    assert_hidden(&sandbox, &ran, "swordfish");
}

#[test]
fn submit_gives_secrets_to_hadoop_alone() {
    let job = "-D db.password=swordfish -input in -output s3a://id:swordfish2@bucket/out";
    let tells = "echo \"$@\"; echo STREAM: fs.s3a.secret.key=swordfis3";
    let logs = "printf '%s\\n' LogType:stderr LogContents: 'bad swordfish' 'End of LogType:stderr'";
    let sandbox = cluster(&[("hadoop", &format!("{tells}; {FAILS}")), ("mapred", logs)]);
    let ran = submit(&sandbox, &format!("{KEPT} {job}")).exits(1).logs("| bad <redacted>");
    assert_hidden(&sandbox, &ran, "swordfis");

    let sandbox = cluster(&[("hadoop", SUCCEEDS)]);
    submit(&sandbox, job).exits(0);
    let sent = sandbox.read("hadoop.args");
    let dry = submit(&sandbox, &format!("--dry-run {job}")).logs("set DB_PASSWORD, URL_PASSWORD");
    assert_hidden(&sandbox, &dry, "swordfish");
    let variables = "DB_PASSWORD=swordfish URL_PASSWORD=swordfish2";
    sandbox.succeed(&format!("rm hadoop.args; {variables}; {}", dry.stdout));
    assert_eq!(sandbox.read("hadoop.args"), sent);
}
