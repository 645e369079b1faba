//! Finds the secrets inside a longer text, such as a mapper's command, a list or a URL.

use std::ops::Range;

use super::names::Names;

const QUOTES: [char; 2] = ['"', '\''];

pub struct Found<'a> {
    pub name: &'a str,
    /// The text from the name up to the value, such as `--password `.
    pub lead: &'a str,
    pub value: &'a str,
}

pub fn secrets_in<'a>(text: &'a str, names: &Names) -> Vec<Found<'a>> {
    let mut found = Vec::from_iter(text.split("://").skip(1).filter_map(url_password));
    for place in places_of_names(text) {
        let (word, rest) = (&text[place.clone()], &text[place.end..]);
        let name = bare_name(word);
        let located = match word {
            "-u" | "--user" => after_name(word, rest).and_then(login_password),
            _ if word.starts_with("-p") && text.contains("mysql") => {
                let rest = &text[place.start + 2..];
                let value = value_at(rest);
                found.push(Found { name: "mysql_password", lead: "-p", value });
                None
            }
            _ => after_name(word, rest).filter(|_| names.is_secret(name)).map(|rest| (name, rest)),
        };
        if let Some((name, rest)) = located {
            let lead = &text[place.start..text.len() - rest.len()];
            found.push(Found { name, lead, value: value_at(rest) });
        }
    }
    found
}

/// Strips the `--` or `-D` from the start of a name.
pub fn bare_name(word: &str) -> &str {
    word.strip_prefix("-D").unwrap_or(word).trim_start_matches('-')
}

pub fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "._-".contains(character)
}

fn places_of_names(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(is_in_name)?;
        end = text.len() - text[start..].trim_start_matches(is_in_name).len();
        Some(start..end)
    })
}

/// What follows the separator in `name=value`, `--name value`, `Name: value` or `"name":"value"`.
fn after_name<'a>(word: &str, rest: &'a str) -> Option<&'a str> {
    if let Some(value) = rest.strip_prefix('=') {
        Some(value)
    } else if let Some(value) = rest.trim_start_matches(QUOTES).strip_prefix(':') {
        let schemes = ["Bearer ", "Basic ", "token "];
        let value = value.starts_with([' ', '"', '\'']).then(|| value.trim_start())?;
        Some(schemes.iter().find_map(|scheme| value.strip_prefix(scheme)).unwrap_or(value))
    } else {
        let value = rest.strip_prefix(' ')?.trim_start();
        (word.starts_with('-') && !value.starts_with(['-', '|', '<', '>'])).then_some(value)
    }
}

/// The value that `text` starts with. It ends at its closing quote or, if it has none, at a space,
/// a quote, or the next entry of a list such as `A=1,B=2`.
fn value_at(text: &str) -> &str {
    if let Some(mark) = text.chars().next().filter(|first| QUOTES.contains(first)) {
        return text[1..].split(mark).next().unwrap_or_default();
    }
    let word = text.split(|c: char| c.is_whitespace() || QUOTES.contains(&c)).next();
    let word = word.unwrap_or_default().trim_end_matches([',', ';']);
    let starts_entry = |at: &usize| word[at + 1..].trim_start_matches(is_in_name).starts_with('=');
    let end = word.match_indices([',', ';', '&']).map(|(at, _)| at).find(starts_entry);
    &word[..end.unwrap_or(word.len())]
}

/// Finds the password in `user:password`, the form that curl takes.
fn login_password(text: &str) -> Option<(&'static str, &str)> {
    let rest = text.trim_start_matches(QUOTES).trim_start_matches(|c| is_in_name(c) || c == '@');
    Some(("password", rest.strip_prefix(':').filter(|rest| !rest.starts_with("//"))?))
}

/// Finds the password in `url`, which is the text after `://`.
/// People leave a password's `/` and `@` unescaped.
fn url_password(url: &str) -> Option<Found<'_>> {
    let url = url.split(char::is_whitespace).next()?;
    let (user, rest) = url.split_once(':').filter(|(user, _)| !user.contains(['/', '[']))?;
    let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port = (1..=5).contains(&(rest.len() - after_digits.len()))
        && after_digits.starts_with(['/', '?', ';', ',']);
    let first = rest.find('@').filter(|_| !is_port)?;
    let host_end = rest[first..].find(['/', '?', ',']).map_or(rest.len(), |at| first + at);
    let value = &rest[..rest[..host_end].rfind('@')?];
    Some(Found { name: "url_password", lead: &url[..=user.len()], value })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_with_its_exact_bounds() {
        for (text, want) in [
            ("load.py --password a,b --user me", "a,b"),
            ("load.py --api-key='a b' -v", "a b"),
            ("sh -c 'TOKEN=abc run'", "abc"),
            ("A=1,DB_PASS=x;y,B=2", "x;y"),
            ("-Xmx1g -Djavax.net.ssl.keyStorePassword=abc -ea", "abc"),
            ("jdbc:pg://db:5432/x?user=me&password=abc&ssl=true", "abc"),
            ("s3n://id:a/b@bucket/x@y,ftp://me:p@ss@host", "a/b|p@ss"),
            ("curl -H 'Authorization: Bearer abc' -u me:def", "abc|def"),
            (r#"{"secret":"abc"}"#, "abc"),
            ("mysql -uroot -pabc db", "abc"),
            ("hdfs://nn:8020/a@b abfs://box@account/x grep password file --token --verbose", ""),
        ] {
            let found = secrets_in(text, &Names::new());
            assert_eq!(Vec::from_iter(found.iter().map(|found| found.value)).join("|"), want);
        }
    }

    #[test]
    fn any_text_can_be_scanned() {
        let pieces = ["://", ":", "@", "é", "'", "=", ",", " ", "-", "-u", "-p", "mysql", "token"];
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..20_000 {
            let text: String = (0..8).map(|_| pieces[random.usize(..pieces.len())]).collect();
            for found in secrets_in(&text, &Names::new()) {
                assert!(text.contains(found.lead) && text.contains(found.value), "{text}");
            }
        }
    }
}
