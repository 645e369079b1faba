//! A small HTTP server on loopback, for what the real one cannot be made to say.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

/// Answers each request's head with a status and a body. Returns the server's URL.
pub fn serve(answer: impl Fn(&str) -> (u16, String) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let lines = BufReader::new(&client).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            let (status, body) = answer(&head);
            let sent = if head.starts_with("HEAD ") { "" } else { &body };
            let length = body.len();
            let reply = format!(
                "HTTP/1.1 {status} Mock\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{sent}"
            );
            let _ = client.write_all(reply.as_bytes());
        }
    });
    url
}

/// A page of a listing, whose objects are empty.
pub fn page(keys: impl Iterator<Item = String>, next: Option<usize>) -> (u16, String) {
    let object = |key| {
        format!(
            "<Contents><Key>{key}</Key><LastModified>2025-01-01T00:00:00.000Z</LastModified>\
             <ETag>&quot;a&quot;</ETag><Size>0</Size></Contents>"
        )
    };
    let token = next.map(|next| format!("<NextContinuationToken>{next}=</NextContinuationToken>"));
    let (objects, is_truncated) = (String::from_iter(keys.map(object)), next.is_some());
    let end = format!("<IsTruncated>{is_truncated}</IsTruncated>{}", token.unwrap_or_default());
    (200, format!("<ListBucketResult><Name>mock</Name>{objects}{end}</ListBucketResult>"))
}
