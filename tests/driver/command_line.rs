//! Which options each command takes, and how help and completions follow from that.

use crate::sandbox::Sandbox;

#[test]
fn an_option_of_another_command_is_refused_wherever_it_stands() {
    let sandbox = Sandbox::new().file("in", "a\n");
    for (line, refusal, hint) in [
        (
            "-input in --dry-run -output out",
            "streamrun does not take --dry-run",
            "streamrun submit",
        ),
        ("--dfs-root d check -input in", "check does not take --dfs-root", "streamrun exec"),
        ("check -input in --only-task m_0", "check does not take --only-task", "whole jobs"),
        ("exec --tasks=. -- touch out", "exec does not take --tasks", "streamrun submit"),
        ("exec --nonsense touch out", "exec does not take --nonsense", "exec --help"),
        ("submit -input in --memory 1G", "submit does not take --memory", "map.memory.mb"),
        ("--quiet job -list", "job does not take --quiet", "streamrun check"),
    ] {
        sandbox.run(&format!("streamrun {line}")).exits(1).logs(refusal).logs(hint);
    }
    assert!(!sandbox.path("out").exists());
}

#[test]
fn a_value_is_never_taken_for_a_command_or_an_option() {
    let sandbox = Sandbox::new().file("check", "a\n");
    sandbox.succeed("streamrun --input check -output --dry-run -mapper cat -reducer NONE");
    assert!(sandbox.path("--dry-run/_SUCCESS").exists());
}

#[test]
fn help_and_completions_offer_a_commands_own_options_and_no_others() {
    let sandbox = Sandbox::new();
    for (command, own, foreign) in [
        ("check", "--value-order", "--only-task"),
        ("submit", "--dry-run", "--threads"),
        ("exec", "--dfs-root", "--stand-in"),
        ("counters", "--fail-if", "--report"),
        ("job", "--report", "--overwrite"),
        ("getconf", "--site", "--fail-if"),
    ] {
        let completion = format!(
            "source <(streamrun completions bash); COMP_WORDS=(streamrun {command} --); COMP_CWORD=2
             _streamrun streamrun -- {command}; echo ${{COMPREPLY[@]}}"
        );
        for line in [format!("streamrun {command} -h"), completion] {
            let offered = sandbox.succeed(&line).prints(own).stdout;
            assert!(!offered.contains(foreign), "{line}: {offered}");
        }
    }
}

#[test]
fn a_pasted_log_with_non_breaking_spaces_gives_the_same_counters() {
    let sandbox = Sandbox::new();
    let read = |edit: &str| {
        let log = format!("sed '{edit}' $ROOT/fixtures/hadoop-client.log");
        sandbox.succeed(&format!("{log} | streamrun counters --counters-json -")).stdout
    };
    let clean = read("");
    assert!(clean.contains("MAP_INPUT_RECORDS"));
    for edit in [
        "s/Map input/Map\u{a0}input/; s/Reduce Framework/Reduce\u{a0}Framework/",
        "s/\t/\u{a0} \u{a0} /g",
        "s/\t/    /g; s/ /\u{a0}/g",
    ] {
        assert_eq!(read(edit), clean, "{edit:?}");
    }
}

#[test]
fn a_users_counter_keeps_the_non_breaking_space_in_its_name() {
    let log = "INFO mapreduce.Job: Counters: 1\n\tg\n\t\ta\u{a0}b=1\n";
    Sandbox::new().file("log", log).succeed("streamrun counters log").prints("a\u{a0}b");
}
