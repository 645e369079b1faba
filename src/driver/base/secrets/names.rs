//! Which properties, variables and options hold a secret, judged by their names.

use crate::driver::base::java::Pattern;
use crate::properties::SENSITIVE_KEYS;

/// The names that Hadoop's default for [`SENSITIVE_KEYS`] matches and the word lists below do not.
/// Each entry lists parts that a name has in this order. Compiling regular expressions instead
/// would slow every start.
const HADOOP_DEFAULT: [&[&str]; 10] = [
    &["fs.s3a.encryption.algorithm"],
    &["fs.s3a.", "encryption.key"],
    &["fs.s3a.", "secret.key"],
    &["fs.s3a.", "session."],
    &["fs.azure.account.key"],
    &["fs.azure.oauth2"],
    &["fs.adl.oauth2"],
    &["fs.gs.encryption"],
    &["fs.gs.proxy"],
    &["fs.gs.auth"],
];
const OAUTH: [&str; 3] = ["secret", "password", "token"];

/// A name is a secret's if one of its words ends in one of these, as in `PGPASSWORD`.
const ENDINGS: &str =
    "password passwd passphrase secret token credential credentials authorization";
/// A name is a secret's if its last word is one of these.
const LAST_WORDS: &str = "pass pwd pw auth sig signature";
/// `key` marks a secret only after one of these words, since most keys in Hadoop are record keys.
const KINDS_OF_KEY: &str =
    "secret access api private account session encryption signing license master auth app";
/// When one of these follows a word such as `password` or `token`, the value is not itself secret.
const DESCRIPTIONS: &str = "file path dir provider class type name enabled length size count \
                            pattern regex separator delimiter field column url endpoint renewal \
                            interval stdin";

/// Parts of the names of the key-field settings, which no pattern makes secret.
const KEY_FIELDS: [&str; 7] = [
    "key.field",
    "keypartitioner",
    "key.partitioner",
    "keycomparator",
    "key.comparator",
    "key.value",
    "fields.for.partition",
];

pub struct Names {
    /// The job's own patterns, each with its text. They add to Hadoop's default.
    patterns: Vec<(String, Option<Pattern>)>,
}

impl Names {
    pub const fn new() -> Self {
        Self { patterns: Vec::new() }
    }

    /// Takes a value of [`SENSITIVE_KEYS`]. A pattern that does not compile counts as plain text.
    pub fn add_patterns(&mut self, list: &str) {
        for text in list.split([',', '\n']).map(str::trim).filter(|text| !text.is_empty()) {
            if self.patterns.iter().all(|(known, _)| known != text) {
                self.patterns.push((text.to_owned(), Pattern::new(text).ok()));
            }
        }
    }

    pub fn is_secret(&self, name: &str) -> bool {
        // Hadoop hides the list too, but its value is names, which must stay readable here.
        if name == SENSITIVE_KEYS || KEY_FIELDS.iter().any(|part| name.contains(part)) {
            return false;
        }
        let is_own = |(text, pattern): &(String, Option<Pattern>)| {
            pattern.as_ref().map_or_else(|| name.contains(text), |pattern| pattern.is_match(name))
        };
        is_usual(name)
            || HADOOP_DEFAULT.iter().any(|parts| has_in_order(name, parts))
            || OAUTH.iter().any(|part| has_in_order(name, &["oauth", part]))
            || self.patterns.iter().any(is_own)
    }
}

fn has_in_order(name: &str, parts: &[&str]) -> bool {
    parts.iter().try_fold(name, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

fn is_usual(name: &str) -> bool {
    let words = words(name);
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    let ends_in = |list: &str, word: &str| list.split(' ').any(|ending| word.ends_with(ending));
    let is_telling = |at: usize| match words[at].strip_suffix("key") {
        Some("") => at > 0 && is_in(KINDS_OF_KEY, &words[at - 1]),
        Some(kind) => ends_in(KINDS_OF_KEY, kind),
        None => {
            ends_in(ENDINGS, &words[at]) || at + 1 == words.len() && is_in(LAST_WORDS, &words[at])
        }
    };
    let mut undescribed = (0..words.len()).rev().take_while(|&at| !is_in(DESCRIPTIONS, &words[at]));
    undescribed.any(is_telling)
}

/// The words of `DB_PASSWORD`, `db.password` or `dbPassword2`, in lower case.
fn words(name: &str) -> Vec<String> {
    let letters = name.as_bytes().chunk_by(|a, b| {
        a.is_ascii_alphabetic() && b.is_ascii_lowercase()
            || a.is_ascii_uppercase() && b.is_ascii_uppercase()
    });
    let words = letters.filter(|word| word[0].is_ascii_alphabetic());
    words.map(|word| String::from_utf8_lossy(word).to_ascii_lowercase()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_from_other_settings() {
        let mut names = Names::new();
        names.add_patterns("^my\\.pin$,\n output.key, ((");
        let secret = "fs.s3a.secret.key fs.s3a.bucket.b.access.key fs.s3a.session.token \
                      PGPASSWORD fs.azure.account.key.a.blob.core.windows.net \
                      fs.s3a.server-side-encryption.key ssl.keystore.pass AWS_SECRET_ACCESS_KEY \
                      AWS_ACCESS_KEY_ID apiKey APIKEY x-api-key MYSQL_PWD DB_PASSWORD_2 \
                      GITHUB_TOKEN_PROD fs.gs.auth.x a.credential my.pin a((";
        let plain = "stream.num.map.output.key.fields mapreduce.partition.keypartitioner.options \
                     mapreduce.map.output.key.field.separator \
                     mapreduce.job.output.key.comparator.class key SORT_KEY PASSWORD_FILE \
                     fs.s3a.aws.credentials.provider MAX_TOKENS tokenizer token.pattern bypass \
                     OLDPWD my.pins tokenCacheFile monkey";
        secret.split(' ').for_each(|name| assert!(names.is_secret(name), "{name}"));
        plain.split(' ').for_each(|name| assert!(!names.is_secret(name), "{name}"));
    }
}
