use bstr::ByteSlice;

use super::*;
use crate::testing::feed;

/// The rows of `input`, with `|` between fields and `/` after each row.
fn rows(input: &str) -> Result<String> {
    let mut found = String::new();
    feed(input).run(|task| {
        let split = Split::new(&task.config, "a table");
        read(&mut task.input, &split, Dialect::USUAL, 3, |row| {
            found += &format!("{}/", Vec::from_iter(row.cells()).join(&b'|').as_bstr());
            Ok(Continue(()))
        })
    })?;
    Ok(found)
}

#[test]
fn quotes_hold_delimiters_quotes_and_line_breaks() -> Result {
    let input = "a,b,c\n\"x,y\", \"say \"\"hi\"\"\" ,\"1\r\n2\"\n12\" pizza,,\n\n\"\",b,\"c\"";
    assert_eq!(rows(input)?, "a|b|c/x,y|say \"hi\"|1\n2/12\" pizza||//|b|c/");
    Ok(())
}

#[test]
fn each_row_shows_its_own_delimiter() -> Result {
    let input = "1,5;a, b, c, d;2,5\na\tb;c\td\n1,\"a;b;c\nd\",3\nshort;row\n";
    assert_eq!(rows(input)?, "1,5|a, b, c, d|2,5/a|b;c|d/1|a;b;c\nd|3/short|row/");
    Ok(())
}

#[test]
fn a_row_may_lie_across_two_reads() -> Result {
    let found = rows(&"1,\"a;b;c\n\nd\",3\n4;5,5;6\n".repeat(40_000))?;
    assert!(found == "1|a;b;c\n\nd|3/4|5,5|6/".repeat(40_000));
    Ok(())
}

#[test]
fn a_quote_that_takes_in_other_rows_is_refused() {
    let error = rows("a,b,c\n1,\"x\n2,\"y\",3\n").unwrap_err().to_string();
    assert!(error.starts_with("standard input, line 2: a stray quote"), "{error}");
    let error = rows("a,b,c\n\n1,\"x,3\n2,y,3\n").unwrap_err().to_string();
    assert!(error.contains("line 3: the input ends inside an open quote"), "{error}");
}

#[test]
fn masks_agree_with_the_plain_cut() {
    let fields = |text: &[u8], spans: &[[u32; 2]]| -> Vec<Vec<u8>> {
        spans.iter().map(|&[start, end]| text[start as usize..end as usize].into()).collect()
    };
    let pieces = [
        ",",
        ",",
        ",",
        "a",
        "bcdefghijklmnopq",
        ",\"x,y\",",
        ",\"\",",
        ",\"\"\"a long \"\"quotation\"\"\",",
        "\"",
        " ",
        "\n",
    ];
    let mut random = fastrand::Rng::with_seed(12);
    let (mut tokenizer, mut long_rows) = (Tokenizer::default(), 0);
    for _ in 0..30_000 {
        let kinds = random.usize(5..=pieces.len());
        let text: String = (0..random.usize(..50)).map(|_| pieces[random.usize(..kinds)]).collect();
        let cut = tokenizer.cut(text.as_bytes(), b',');
        let mut room = vec![[0; 2]; tokenizer.spans.len() + random.usize(..9) / 4 - 1];
        let Some((length, _)) =
            cut_by_masks(text.as_bytes(), b',', u64::MAX, &mut room, Avx2::detect())
        else {
            continue;
        };
        assert_eq!(cut.length, Some(length), "{text:?}");
        let expected = fields(&tokenizer.decoded, &tokenizer.spans);
        let decoded = tokenizer.unescape_quotes(&text.as_bytes()[..length], &mut room);
        assert_eq!(fields(decoded, &room), expected);
        long_rows += usize::from(length > Lanes::WIDTH && text[..length].contains('"'));
    }
    assert!(long_rows > 1000, "the masks took only {long_rows} long rows with quotes");
}
