//! The bundled mappers on a file that only the driver can reach.

use super::Bucket;
use crate::sandbox::Sandbox;

#[test]
fn every_split_gets_the_header_without_a_client_or_credentials() {
    let rows = String::from_iter((0..300).map(|n| format!("{n},d{}\n", n % 2)));
    let bucket = Bucket::new(Sandbox::new().file("in", format!("id,day\n{rows}")));
    let ran = bucket.succeed(
        "put in && streamrun -D mapreduce.job.maps=5 -input $S3/in -output out \
            -cmdenv PATH=/none -cmdenv HADOOP_HOME=/none \
            -mapper 'count-map --by day' -reducer sum-reduce && cat out/part-00000",
    );
    assert!(ran.counter("Launched map tasks") >= 5);
    assert_eq!(ran.stdout, "d0\t150\nd1\t150\n");
}
