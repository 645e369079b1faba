//! Where credentials come from, where they never go, and the errors that name their cure.

use super::{Bucket, KEYS, mock};

const JOB: &str = "-input $S3/in -output out -mapper cat --overwrite";
const NO_KEYS: &str = "unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY";

#[test]
fn keys_and_the_endpoint_come_from_a_profile() {
    let bucket = Bucket::with_words(10);
    let files = r#"mkdir -p .aws; printf '[profile work]\nregion = us-east-1\ns3 =\n  endpoint_url = %s\n[profile sso]\nsso_session = a\n' $SERVER > .aws/config
        printf '\xef\xbb\xbf[work]\r\naws_access_key_id = labreader\r\naws_secret_access_key=labreadersecret # ours\r\n[default]\naws_access_key_id=a\naws_secret_access_key=b' > .aws/credentials"#;
    bucket
        .succeed(&format!("{files}; {NO_KEYS} AWS_ENDPOINT_URL; AWS_PROFILE=work streamrun {JOB}"));
    let run = |settings: &str| bucket.run(&format!("{NO_KEYS}; {settings} streamrun {JOB}"));
    run("").exits(5).logs("correct the keys in the AWS profile");
    run("AWS_PROFILE=wrok").exits(5).logs("has the profile wrok");
    run("AWS_PROFILE=sso").exits(5).logs("aws configure export-credentials");
    run(KEYS).exits(0);
}

#[test]
fn properties_come_before_the_environment_and_a_buckets_own_come_first() {
    let bucket = Bucket::with_words(10);
    let properties = "-D fs.s3a.endpoint=${SERVER#http://} -D fs.s3a.connection.ssl.enabled=false \
        -D fs.s3a.access.key=labreader -D fs.s3a.secret.key=wrong -D fs.s3a.bucket.jobs.secret.key=labreadersecret";
    bucket.succeed(&format!("AWS_ENDPOINT_URL=http://127.0.0.1:0 AWS_SECRET_ACCESS_KEY=wrong streamrun {properties} {JOB}"));
    let ran = bucket.run(&format!("streamrun -D fs.s3a.block.size=big {JOB}"));
    ran.exits(5).logs("fs.s3a.block.size").logs("such as 32M");
}

#[test]
fn an_instance_role_gives_keys_and_their_lack_names_the_cure() {
    let bucket = Bucket::with_words(10);
    let role = mock::serve(|head| {
        match head.split(' ').nth(1).unwrap_or_default() {
        "/latest/api/token" => (200, "pass".into()),
        "/latest/meta-data/iam/security-credentials/" => (200, "jobs".into()),
        _ => (200, r#"{"AccessKeyId": "roleid", "SecretAccessKey": "rolesecret", "Token": "roletoken", "Expiration": "2999-01-01T00:00:00Z"}"#.into()),
    }
    });
    let server = mock::serve(|head| {
        match head.contains("Credential=roleid/") && head.contains("token: roletoken") {
            true => (
                400,
                "<Error><Code>ExpiredToken</Code><Message>roletoken is old</Message></Error>"
                    .into(),
            ),
            false => (403, String::new()),
        }
    });
    let run = |metadata: &str| {
        bucket.run(&format!(
            "{NO_KEYS}; AWS_ENDPOINT_URL={server} AWS_EC2_METADATA_SERVICE_ENDPOINT={metadata} \
             AWS_EC2_METADATA_DISABLED=false streamrun {JOB}"
        ))
    };
    run(&role).exits(5).logs("renew the role").logs("<redacted> is old");
    let no_role = mock::serve(|_| (404, String::new()));
    run(&no_role).exits(5).logs("no credentials for S3").logs("set AWS_ACCESS_KEY_ID");
    let disabled = format!("{NO_KEYS}; AWS_EC2_METADATA_SERVICE_ENDPOINT={role} streamrun {JOB}");
    bucket.run(&disabled).exits(5).logs("no credentials for S3");
}

#[test]
fn credentials_reach_no_task_and_no_log_report_or_history() {
    let bucket = Bucket::with_words(10);
    let properties = "-D fs.s3a.access.key=labwriter -D fs.s3a.secret.key=labwritersecret";
    for options in ["", "-jt local", properties] {
        let job = format!("streamrun {options} -input $S3/in --overwrite --report report.html");
        bucket.succeed(&format!("{job} -output out -mapper env 2>> log"));
        let seen = bucket.sandbox.read("out/part-00000");
        assert!(
            seen.contains("mapreduce_map_input_file=s3a://") && !seen.contains("labwriter"),
            "{seen}"
        );
        bucket
            .run(&format!("{job} -output $S3/out -mapper 'sh -c \"env >&2; false\"' 2>> log"))
            .exits(1);
        bucket.run("grep -r labwritersecret log report.html $XDG_STATE_HOME").exits(1);
    }
    bucket.succeed("streamrun -input $S3/in -output given -mapper env -cmdenv AWS_ACCESS_KEY_ID=mine && grep -q =mine given/part*");
}

#[test]
fn each_refusal_names_the_uri_and_the_cure() {
    let bucket = Bucket::with_words(10);
    let region = mock::serve(|_| {
        (
            400,
            "<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-1</Region></Error>"
                .into(),
        )
    });
    let moved = mock::serve(|_| (301, String::new()));
    let page = mock::serve(|head| {
        (if head.starts_with("HEAD") { 404 } else { 200 }, "<html><p>Hello</p></html>".into())
    });
    for (settings, paths, cure) in [
        ("", "-input s3a://absent/in -output out", "create the bucket"),
        ("", "-input in -output s3a://absent/out", "create the bucket"),
        (
            "AWS_SECRET_ACCESS_KEY=mistaken",
            "-input $S3/in -output out",
            "correct the keys in the AWS_",
        ),
        ("AWS_SECRET_ACCESS_KEY=", "-input $S3/in -output out", "give both"),
        (
            "AWS_ACCESS_KEY_ID=labreader AWS_SECRET_ACCESS_KEY=labreadersecret",
            "-input in -output $S3/out",
            "s3:PutObject",
        ),
        (&format!("AWS_ENDPOINT_URL={region}"), "-input $S3/in -output out", "to eu-west-1"),
        (
            &format!("AWS_ENDPOINT_URL={moved}"),
            "-input $S3/in -output out",
            "to the bucket's region",
        ),
        (&format!("AWS_ENDPOINT_URL={page}"), "-input $S3/in -output out", "AWS_ENDPOINT_URL"),
        ("AWS_ENDPOINT_URL=http://127.0.0.1:0", "-input $S3/in -output out", "AWS_ENDPOINT_URL"),
    ] {
        let ran = bucket
            .run(&format!("{settings} streamrun -D fs.s3a.retry.limit=1 {paths} -mapper cat"));
        let ran = ran.logs("s3a://").logs(cure);
        assert!(ran.code != Some(0) && !ran.stderr.contains("Running job"), "{}", ran.stderr);
    }
}
