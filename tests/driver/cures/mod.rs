//! Each cure is cut out of the printed text and applied, and the job must then come right.

mod check;
mod exec;
mod hints;
mod notices;
mod outputs;
mod resources;
mod submit;

use crate::sandbox::Sandbox;

/// One mistake: the job, the text around its cure, the job with the cure, and the right output.
///
/// A `{}` marks the cure in the second and the third, and the second may end with a line's end.
/// Anything before a ` ;; ` in a job is run by the shell first.
type Case<'a> = [&'a str; 4];

/// The part of `text` that stands where `pattern` has `{}`.
#[track_caller]
fn cut<'a>(text: &'a str, pattern: &str) -> &'a str {
    let (before, after) = pattern.split_once("{}").unwrap();
    let rest = text.split_once(before).unwrap_or_else(|| panic!("no {before:?} in:\n{text}")).1;
    rest.split_once(if after.is_empty() { "\n" } else { after }).expect(text).0
}

fn line(job: &str) -> String {
    let (first, job) = job.split_once(" ;; ").unwrap_or((":", job));
    let output = if job.contains("-output ") { "" } else { "-output out" };
    format!("rm -rf out; {first}; streamrun --quiet -D mapred.map.max.attempts=1 {job} {output}")
}

fn assert_cured(sandbox: impl Fn() -> Sandbox, cases: &[Case]) {
    for [job, pattern, cured, output] in cases {
        let sandbox = sandbox();
        let log = sandbox.run(&line(job)).stderr;
        let cured = cured.replace("{}", cut(&log, pattern));
        let ran = sandbox.run(&line(&cured));
        assert!(ran.code == Some(0) && !ran.stderr.contains("WARN"), "{cured}\n{}", ran.stderr);
        assert_eq!(sandbox.succeed("gzip -dcf out/part-*").stdout, *output, "{cured}");
    }
}
