use gleaner_config::Credential::{Certain, Possible};

use super::*;
use crate::MAX_BYTES;

#[test]
fn a_value_is_masked_in_the_forms_that_messages_give_it() {
    #[rustfmt::skip]
    let cases: &[(&str, &[&str], &str, &str)] = &[
        ("as it is",          &["hunter2"],      "bad hunter2!",        "bad [secret]!"),
        ("as a host name",    &["Db.Lan"],       "no db.lan",           "no [secret]"),
        ("partly encoded",    &["p@ss é"],       "/p@ss%20%c3%A9?",     "/[secret]?"),
        ("in a query",        &["a b+c"],        "?a+b%2Bc",            "?[secret]"),
        ("holding an escape", &["a%25b"],        "a%25b a%2525b",       "[secret] [secret]"),
        ("decoded",           &["p%40ss"],       "bad p@ss",            "bad [secret]"),
        ("quoted",            &[r#"a"b\c"#],     r#""a\"b\\c""#,        r#""[secret]""#),
        ("line by line",      &["first\nlast"],  r"first\nlast",        r"[secret]\n[secret]"),
        ("overlapping",       &["abcd", "cdef"], "<abcdef>",            "<[secret]>"),
        ("in Base64",         &["hunter2"],      "Basic dTpodW50ZXIy",  "Basic [secret]"),
        ("shifted in Base64", &["hunter2"],      "/dXM6aHVudGVyMg== a", "[secret]== a"),
        ("cut short",         &["hunter2"],      "hunt hunte…",         "hunt [secret]…"),
        ("cut in an escape",  &["hunter2"],      "hun%74%6…",           "[secret]%6…"),
        ("cut in Base64",     &["hunter2"],      "dTpodW50ZX…",         "[secret]…"),
        ("masked already",    &["secret"],       "[secret] secret",     "[secret] [secret]"),
        ("short",             &["1"],            "401 for 1",           "401 for [secret]"),
        ("empty",             &[""],             "печь",                "печь"),
    ];
    for (name, values, text, want) in cases {
        assert_eq!(Scrubber::new(values.iter().copied()).scrub(text), *want, "{name}");
    }
}

#[test]
fn a_quote_is_withheld_only_where_there_are_references() {
    let message = format!("refused: {}; check `password`", Quote("no » hunter2"));
    let literal = Scrubber::default().with(&[Certain("hunter2")]);
    assert_eq!(literal.scrub(&message), "refused: «no \" [secret]»; check `password`");
    let resolved = Scrubber::new(["«"].into_iter()).with(&[Certain("hunter2")]);
    assert_eq!(resolved.scrub(&message), format!("refused: «{WITHHELD}»; check `password`"));
    assert_eq!(resolved.scrub("refused: «never closed"), format!("refused: «{WITHHELD}»"));
    assert_eq!(Scrubber::new([].into_iter()).scrub(&message), message);
}

#[test]
fn the_more_ordinary_a_value_is_the_less_far_it_is_followed() {
    // Whether it is masked in a quote, in other text and in a chart.
    #[rustfmt::skip]
    let cases = [
        (Possible("prometheus"),              "prometheus",       [true, false, false]),
        (Possible("db1.prod.example"),        "db1.prod.example", [true, false, false]),
        (Possible("Bearer 4f9c2a7e1b3d5a6c"), "4f9c2a7e1b3d5a6c", [true, true, true]),
        (Possible("ip-10-0-12-34-eu-west"),   "ip-10-0-12-34-eu-west", [true, false, false]),
        (Possible("Zq4-plum-Xv7-k29d"),       "Zq4-plum-Xv7-k29d", [true, true, true]),
        (Certain("postgres"),                 "postgres",         [true, true, false]),
        (Certain("glaze-4471"),               "glaze-4471",       [true, true, true]),
    ];
    for (credential, text, want) in cases {
        let scrubber = Scrubber::default().with(&[credential]);
        let charted = scrubber.for_charts().map_or(text.into(), |mask| mask(text));
        let shown = [scrubber.scrub(&Quote(text).to_string()), scrubber.scrub(text), charted.into_owned()];
        assert_eq!(shown.map(|shown| shown.contains(MASK)), want, "{text}");
    }
}

#[test]
fn a_token_that_is_learnt_later_is_masked_by_every_clone() {
    let mut scrubber = Scrubber::default().with(&[Certain("hunter2")]);
    let learn = scrubber.expect_tokens();
    let (clone, chart) = (scrubber.clone(), scrubber.for_charts().unwrap());
    for token in ["First-token", "Second-token"] {
        learn(token);
        assert_eq!((&*clone.scrub(&format!("hunter2 {token}")), &*chart(token)), ("[secret] [secret]", MASK));
    }
}

#[test]
fn the_largest_secret_is_learnt_and_masked() {
    let line = |number: u64| format!("{:063x}\n", u128::from(number.wrapping_mul(0x9e37_79b9_7f4a_7c15)).pow(2));
    let secret: String = (0..MAX_BYTES as u64 / 64).map(line).collect();
    let words = "connection refused; ".repeat(100);
    let scrubber = Scrubber::new([&*secret].into_iter());
    assert_eq!(scrubber.scrub(&format!("{words}{}", line(4471))), format!("{words}[secret]\n"));
}
