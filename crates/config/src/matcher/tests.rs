use proptest::prelude::*;

use super::*;

/// A pattern, texts that it matches, and texts that it does not.
type Case<'a> = (&'a str, &'a [&'a str], &'a [&'a str]);

fn check(cases: &[Case<'_>], matches: impl Fn(&str, &str) -> bool) {
    for &(pattern, matching, others) in cases {
        for text in matching.iter().chain(others) {
            assert_eq!(matches(pattern, text), matching.contains(text), "{pattern} on {text:?}");
        }
    }
}

/// Reads a series written as `name key=value key=value`.
fn series(text: &str) -> (&str, Vec<(&str, &str)>) {
    let mut words = text.split(' ');
    (words.next().unwrap(), words.map(|label| label.split_once('=').unwrap()).collect())
}

#[test]
fn globs() {
    #[rustfmt::skip]
    let cases: &[Case<'_>] = &[
        ("",         &[""],                    &["a"]),
        ("a*c",      &["ac", "a/b/c", "acc"],  &["ab", "xac", "acx"]),
        ("?",        &["/", "é"],              &["", "ab"]),
        ("[a-c_]",   &["b", "_"],              &["d", "-"]),
        ("[^a]",     &["b"],                   &["a", ""]),
        ("[!a]",     &["!", "a"],              &["b"]),
        (r"[\]a-]",  &["]", "-"],              &["b"]),
        (r"\*\[",    &["*["],                  &["a["]),
    ];
    check(cases, |glob, text| glob.parse::<Glob>().unwrap().matches(text));
    for bad in ["[a", "[", "[]", "[^]", "[a-", "a\\"] {
        assert!(bad.parse::<Glob>().is_err() && format!("a !{bad}").parse::<SimplePatterns>().is_err(), "{bad}");
    }
}

#[test]
fn many_stars_do_not_take_exponential_time() {
    assert!(!("a*".repeat(50) + "b").parse::<Glob>().unwrap().matches(&"a".repeat(500)));
}

#[test]
fn the_first_simple_pattern_to_match_decides() {
    #[rustfmt::skip]
    let cases: &[Case<'_>] = &[
        ("",          &[],        &["", "a"]),
        ("!test* *",  &["a", ""], &["test1"]),
        ("* !test*",  &["test1"], &[]),
        (" a\n\tb ",  &["a", "b"], &["a b"]),
        ("!a",        &[],        &["a", "b"]),
    ];
    check(cases, |patterns, text| patterns.parse::<SimplePatterns>().unwrap().matches(text));
}

#[test]
fn regular_expressions_mean_what_they_do_in_go() {
    #[rustfmt::skip]
    let cases: &[Case<'_>] = &[
        ("",                  &["", "a"],           &[]),
        (r"^\d\w\s$",         &["1_ "],             &["١_ ", "1é ", "1_\u{a0}", "1_\x0b"]),
        (r"^\D\W\S$",         &["١é\u{a0}"],        &["1é_"]),
        (r"\bx\B",            &["éxy"],             &["axy", "xé"]),
        (r"^[^\d\s]$",        &["١"],               &["1", " "]),
        (r"^[\w-.]+$",        &["a-b.c"],           &[","]),
        (r"^\Qa.(\E+\Q*",     &["a.((*"],           &["ab(*"]),
        ("^a{,2}{x}{$",       &["a{,2}{x}{"],       &["a"]),
        ("^a{2}b{1,}c{1,2}$", &["aabbc"],           &["abc"]),
        ("^[][a&&b~~]+$",     &["][&~"],            &["c"]),
        ("^[+--]$",           &[","],               &["a"]),
        ("^[[:alpha:]-]+$",   &["a-b"],             &["1"]),
        (r"\<a\>\_\/",        &["<a>_/"],           &["a"]),
        (r"^\101\x42\x{43}\0$", &["ABC\0"],         &[]),
        (r"^\pL\p{^Greek}$",  &["éa"],              &["éα"]),
        ("(?i)^(?P<n>é)$",    &["É"],               &["e"]),
    ];
    check(cases, |pattern, text| re2(pattern).unwrap().is_match(text));
    for bad in ["(", "[a", "[]", "[z-a]", "*", "a\\", r"(a)\1", r"\e", r"[\b]", r"\xZ", "(?=a)", "(a{999}){999}"] {
        assert!(!re2(bad).unwrap_err().to_string().contains('\n'), "{bad}");
    }
}

#[test]
fn selectors() {
    #[rustfmt::skip]
    let cases: &[Case<'_>] = &[
        ("up",                          &["up", "up a=1"],        &["up2"]),
        ("!disk_tmp_* disk_*",          &["disk_io"],             &["disk_tmp_io", "net"]),
        (r#"m{a="1", b!="2"}"#,         &["m a=1", "m b=3 a=1"],  &["m", "n a=1", "m a=1 b=2"]),
        (r#"{a=~"2"}"#,                 &["m a=123"],             &["m", "m a=3"]),
        (r#"{a!~"^2"}"#,                &["m", "m a=12"],         &["m a=21"]),
        (r#"{a=*"!eu-2 eu-*"}"#,        &["m a=eu-1"],            &["m", "m a=eu-2"]),
        (r#"{a!*"eu-*"}"#,              &["m", "m a=us"],         &["m a=eu-1"]),
        (r#"m {a=~"^\d{1,2}$",b="}"}"#, &["m a=12 b=}"],          &["m a=123 b=}"]),
        (r#"{__name__=~"_total$"}"#,    &["m_total"],             &["m"]),
        (r#"a="x"y""#,                  &["m a=x\"y"],            &["m a=x"]),
    ];
    check(cases, |selector, text| {
        let (name, labels) = series(text);
        selector.parse::<Selector>().unwrap().matches(name, &labels)
    });
    let malformed = ["", "{}", "g{", "g[", "g{a}", "g{a=1}", r#"g{a="1}"#, r#"g{="1"}"#, r#"g{a="1"}x"#];
    for bad in malformed.iter().chain(&[r#"g{a=""}"#, r#"g{a="1",}"#, r#"g{a=~"("}"#, r#"g{a="1" b="2"}"#]) {
        assert!(bad.parse::<Selector>().is_err(), "{bad}");
    }
}

#[test]
fn a_selector_tells_what_it_looks_at() {
    #[rustfmt::skip]
    let cases: [(&str, Option<&str>, &[&str]); 6] = [
        ("vllm:up",                       Some("vllm:up"), &[]),
        (r#" up {b="1",a!="2"}"#,         Some("up"),      &["b", "a"]),
        (r#"{a="1",__name__="up"}"#,      Some("up"),      &["a"]),
        (r#"{__name__!="up"}"#,           None,            &[]),
        ("up*",                           None,            &[]),
        ("up down",                       None,            &[]),
    ];
    for (text, name, keys) in cases {
        let selector: Selector = text.parse().unwrap();
        assert_eq!((selector.metric_name(), &*selector.label_keys().collect::<Vec<_>>()), (name, keys), "{text}");
    }
}

#[test]
fn a_set_allows_then_denies_without_allocating() {
    let parse = |text: &str| vec![text.parse().unwrap()];
    let set = SelectorSet { allow: parse(r#"[ab]*{k=*"x*"}"#), deny: parse(r#"b{k=~"y$"}"#) };
    let verdicts = || ["a", "b", "c"].map(|name| set.matches(name, &[("k", "xy")]));
    assert_eq!(verdicts(), [true, false, false]);
    assert_eq!(allocation_counter::measure(|| _ = verdicts()).count_total, 0);
    assert!(SelectorSet::default().is_empty() && SelectorSet::default().matches("a", &[("k", "v")]));
}

#[test]
fn a_plain_name_is_one_allocation() {
    assert_eq!(allocation_counter::measure(|| _ = "up".parse::<Selector>()).count_total, 1);
}

proptest! {
    #![proptest_config(crate::repeatable())]

    #[test]
    fn a_glob_agrees_with_its_regular_expression(
        glob in r"([aé*?]|\[\^?[aé]\]){0,6}",
        texts in prop::collection::vec("[aéb]{0,6}", 20),
    ) {
        let regex = re2(&format!("^{}$", glob.replace('*', ".*").replace('?', "."))).unwrap();
        let glob: Glob = glob.parse().unwrap();
        for text in texts {
            prop_assert_eq!(glob.matches(&text), regex.is_match(&text), "{}", text);
        }
    }

    #[test]
    fn no_pattern_causes_a_panic(text in r#"([\[\]{}\\^:,!*é1xpQ" -]|a=~"|a=\*"){0,12}"#) {
        _ = re2(&text);
        _ = text.parse::<Selector>().map(|selector| selector.matches("é", &[("a", "1")]));
    }
}

#[test]
fn the_text_of_a_regular_expression_has_a_limit() {
    let empty = "(?:)".repeat(16 << 10);
    assert!(crate::re2(&empty).is_ok());
    assert!(crate::re2(&format!("{empty}a")).unwrap_err().to_string().contains("longer than 64 KiB"));
}
