//! The named fields of an access log.

use bstr::ByteSlice;
use clap::ValueEnum;

use crate::jobs::read::log::Entry;

#[derive(Clone, Copy, ValueEnum)]
pub enum LogField {
    Vhost,
    #[value(alias = "ip")]
    Host,
    Identity,
    User,
    Time,
    Request,
    Method,
    Path,
    Query,
    Protocol,
    Status,
    #[value(alias = "bytes")]
    Size,
    #[value(alias = "referer")]
    Referrer,
    Agent,
}

impl LogField {
    pub fn named(name: &str) -> Result<Self, String> {
        Self::from_str(name, true).map_err(|_| {
            let all = Self::value_variants().iter().filter_map(Self::to_possible_value);
            let all = Vec::from_iter(all.map(|value| value.get_name().to_owned())).join(", ");
            format!("an access log has no field {name:?}; it has {all}")
        })
    }

    /// Returns the field as written, with its escapes. A log's `-` for no value becomes empty.
    #[inline]
    pub fn of<'a>(self, entry: &Entry<'a>) -> &'a [u8] {
        let text = match self {
            Self::Vhost => client(entry.client)[0],
            Self::Host => client(entry.client)[1],
            Self::Identity => client(entry.client)[2],
            Self::User => client(entry.client)[3],
            Self::Time => entry.time,
            Self::Request => entry.request,
            Self::Method => request(entry.request)[0],
            Self::Path => cut(request(entry.request)[1], b'?').0,
            Self::Query => cut(request(entry.request)[1], b'?').1,
            Self::Protocol => request(entry.request)[2],
            Self::Status => entry.status_digits,
            Self::Size => entry.size,
            Self::Referrer => entry.quoted_extras().next().unwrap_or_default(),
            Self::Agent => entry.quoted_extras().nth(1).unwrap_or_default(),
        };
        if text == b"-" { b"" } else { text }
    }
}

#[inline]
fn cut(text: &[u8], mark: u8) -> (&[u8], &[u8]) {
    text.find_byte(mark).map_or((text, b""), |at| (&text[..at], text[at + 1..].trim_ascii_start()))
}

/// The virtual host, the host, the identity and the user. A host may be a list of addresses and a
/// user may hold spaces, so the identity, which is nearly always `-`, tells them apart.
fn client(words: &[u8]) -> [&[u8]; 4] {
    let words = without_syslog_prefix(words);
    let last_space = |text: &[u8]| text.trim_ascii_end().rfind_byteset(" \t").unwrap_or(0);
    let dash =
        words.windows(3).position(|three| matches!(three, [b' ' | b'\t', b'-', b' ' | b'\t']));
    let at = match dash {
        Some(at) => at,
        None => last_space(&words[..last_space(words)]),
    };
    let (hosts, rest) = (words[..at].trim_ascii(), words[at..].trim_ascii());
    let (identity, user) = rest.split_at(rest.find_byteset(" \t").unwrap_or(rest.len()));
    match cut(hosts, b' ') {
        ([.., b','], _) | (_, []) => [b"", hosts, identity, user.trim_ascii()],
        (vhost, host) => [vhost, host, identity, user.trim_ascii()],
    }
}

/// Syslog puts a time, a machine and a tag that ends in a colon before the line, as in
/// `May 12 05:04:04 web1 nginx: `. In the form of RFC 5424 it puts seven words, such as
/// `<190>1 2020-05-12T05:04:04Z web1 nginx - - - `.
#[inline]
fn without_syslog_prefix(words: &[u8]) -> &[u8] {
    let (first, rest) = cut(words, b' ');
    if first.starts_with(b"<") && first.ends_with(b">1") {
        return words.splitn_str(8, " ").last().unwrap_or(words);
    } else if rest.starts_with(b"- ") {
        return words;
    }
    let before_identity = &words[..words.find(" - ").unwrap_or(words.len())];
    // An IPv6 address may end in two colons.
    let tag = before_identity.rfind_iter(": ").find(|&at| !words[..at].ends_with(b":"));
    tag.map_or(words, |at| words[at + 1..].trim_ascii_start())
}

/// Returns the method, the target and the protocol. They are empty if the line is not an HTTP
/// request, such as a TLS handshake.
#[inline]
fn request(line: &[u8]) -> [&[u8]; 3] {
    match cut(line, b' ') {
        (_, []) => [b""; 3],
        (method, rest) => match rest.rfind_byte(b' ') {
            Some(at) if rest[at + 1..].starts_with(b"HTTP/") => {
                [method, rest[..at].trim_ascii_end(), &rest[at + 1..]]
            }
            _ => [method, rest, b""],
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(line: &str) -> String {
        let entry = Entry::parse(line.as_bytes()).unwrap();
        let fields = LogField::value_variants().iter().map(|field| field.of(&entry));
        bstr::join("|", fields).as_bstr().to_string()
    }

    #[test]
    fn a_syslog_prefix_is_no_part_of_the_request() {
        for line in ["::1 - jo", "a.example:80 fe80:: - a: b"] {
            let line = format!(r#"{line} [1] "GET / HTTP/1.1" 200 5"#);
            for prefix in [
                "May  2 05:04:04 web1 nginx:",
                "2020-05-12T05:04:04+00:00 web1 apache2[31]:",
                "<190>1 2020-05-12T05:04:04Z web1 nginx 31 - -",
            ] {
                assert_eq!(fields(&format!("{prefix} {line}")), fields(&line));
            }
        }
    }

    #[test]
    fn each_name_finds_its_part_of_the_line() {
        assert_eq!(
            fields(r#"a.example:443 ::1 - jo ann [1] "GET /a b?c=d HTTP/1.1" 200 5 "-" "curl""#),
            "a.example:443|::1||jo ann|1|GET /a b?c=d HTTP/1.1|GET|/a b|c=d|HTTP/1.1|200|5||curl"
        );
        assert_eq!(
            fields(r#"10.0.0.1, 10.0.0.2 id jo [1] "\x16\x03" 400 -"#),
            r"|10.0.0.1, 10.0.0.2|id|jo|1|\x16\x03|||||400|||"
        );
    }
}
