//! Each mistake is told with its line, its cause and, where there is one, the fix.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::Definition;
use crate::shipped::FILES;

fn mistakes(text: &str) -> Vec<String> {
    let errors = Definition::parse("shop", text.as_bytes()).err().unwrap_or_default();
    errors.iter().map(|error| format!("{}: {error}", error.line().unwrap_or_default())).collect()
}

/// Each case is the rest of a definition that starts with `head`, the line of its one mistake, and words of the message.
#[track_caller]
fn assert_told(head: &str, cases: &[(&str, u32, &str)]) {
    let wrong = cases.iter().filter_map(|(rest, line, words)| match &*mistakes(&format!("{head}{rest}")) {
        [only] if only.starts_with(&format!("{line}: ")) && only.contains(words) => None,
        others => Some(format!("{rest:?} gave {others:?}")),
    });
    assert_eq!(Vec::from_iter(wrong), [""; 0]);
}

#[test]
fn in_the_file_as_a_whole() {
    assert_told(
        "",
        &[
            ("url: http://a\ngagues: { a: $.a }", 2, "did you mean `gauges`?"),
            ("url: http://a\ngauges:\n  a: $.a\n b: $.b", 4, ""),
            ("url: http://a", 1, "it has no metric"),
            ("gauges: { a: $.a }", 1, "it has no source"),
            ("url: http://a\naddress: a:1\ngauges: { a: $.a }", 2, "but not both"),
            ("url: ftp://a\ngauges: { a: $.a }", 1, "`url`"),
            ("file: /a\nmethod: POST\ngauges: { a: $.a }", 2, "of no use without `url`"),
            ("url: http://a\nupdate_every: 0\ngauges: { a: $.a }", 2, "`update_every`"),
            ("url: http://a\nformat: xml\ngauges: { a: $.a }", 2, "json"),
        ],
    );
    assert_eq!(mistakes(&"#".repeat((1 << 20) + 1)), ["0: a definition can have at most 1 MiB"]);
    assert!(Definition::parse("My-Shop", b"").err().unwrap()[0].cause().ends_with("rename the file"));
}

#[test]
fn in_a_metric() {
    assert_told(
        "url: http://a\ngauges:\n  first: $.first\n",
        &[
            ("  a: waiting", 4, "write `$.waiting` for a field"),
            ("  a: frist + 1", 4, "did you mean `first`?"),
            ("  a: $.a +", 4, "at its end: expected a path, a number, a text or a name"),
            ("  a: $.cache-size", 4, "write a name with a hyphen as `['a-b']`"),
            ("  a: summ($.a)", 4, "did you mean `sum`?"),
            ("  a: sum(first)", 4, "expected a path"),
            ("  a: extract($.a, '(')", 4, "`gauges.a`"),
            ("  a: \"'open\"", 4, "this quote is never closed"),
            ("  a-b: $.a", 4, "a name has only letters"),
            ("  not: $.a", 4, "part of expressions"),
            ("  a: { title: A }", 4, "it needs an expression"),
            ("  a: { state: $.a }", 4, "`state` and `states` go together"),
            ("  a: { state: $.a, states: [x, x] }", 4, "a state twice"),
            ("  a: { value: $.a, bound: $.b }", 4, "only a counter"),
            ("counters:\n  first: $.a", 5, "a metric of another kind has this name"),
            ("each:\n  - gauges: { a: .a }", 5, "the key `in` is missing"),
            ("each:\n  - in: $.a[*]\n    labels: { _a: .a }", 6, "cannot start with `_`"),
            (&format!("  a: {}1{}", "(".repeat(40), ")".repeat(40)), 4, "at most 32 levels"),
            (&format!("  a: 1{}", " + 1".repeat(600)), 4, "at most 2000 bytes"),
            (&format!("each: {}[]{}", "[{ in: $.a, each: ".repeat(10), " }]".repeat(10)), 4, "at most 8 deep"),
        ],
    );
}

#[test]
fn in_a_request() {
    assert_told(
        "options: { word: {}, key: { type: secret } }\ngauges: { a: $.a }\n",
        &[
            ("url: http://a\npath: /{wrod}", 4, "did you mean `{word}`?"),
            ("url: http://a\npath: /{key}", 4, "a secret can stand only in the query"),
            ("url: http://a\npath: http://b/c", 4, "cannot name a server"),
            ("url: http://a\nuntil: END", 4, "of no use"),
            ("url: http://a\nsend: a", 4, "it needs `address`"),
            ("url: http://a\nexpect: key == 'a'", 4, "only `when` can use"),
            ("url: http://a\nformat: regex\npattern: (?P<aa>.)", 2, "has no group `a`"),
            ("address: a:1\nsend: 'stats\\n'", 4, "only in double quotes"),
            ("address: a:1\nlength: ^OK", 4, "it needs a group"),
            ("file: a.json", 3, "an absolute path"),
            ("file: /{key}", 3, "a secret cannot stand here"),
            ("command: [df]", 3, "the absolute path of a program"),
            ("command: ['/bin/{word}']", 3, "with no `{name}`"),
            ("command: [/bin/df, '{key}']", 3, "put it in `environment`"),
            ("command: [/bin/sh, -c, 'df {word}']", 3, "a shell's script"),
            ("command: [/usr/bin/env, bash, -ec, -o, pipefail, 'df {word}']", 3, "a shell's script"),
        ],
    );
}

#[test]
fn in_an_option() {
    assert_told(
        "url: http://a\ngauges: { a: $.a }\noptions:\n",
        &[
            ("  timeout: {}", 4, "every job has an option of this name"),
            ("  vnode: {}", 4, "every job has an option of this name"),
            ("  b: { type: integer, default: many }", 4, "`options.b.default`"),
            ("  b: { type: secret, default: x }", 4, "a secret has no default"),
            ("  b: { type: integer, choices: [x] }", 4, "only an option of the type `text`"),
        ],
    );
}

#[test]
fn in_a_chart() {
    let chart = |keys: &str| format!("  - {{ context: c, title: T, units: u, {keys} }}\n");
    assert_told(
        "url: http://a\neach: [{ in: '$[*]', labels: { queue: .name }, gauges: { depth: .depth } }]\ncharts:\n",
        &[
            (&chart("dimensions: [deph]"), 4, "did you mean `depth`?"),
            (&chart("id: 'q_{qeue}', dimensions: [depth]"), 4, "did you mean `queue`?"),
            (&chart("instances: { by_labels: [shelf] }, dimensions: [depth]"), 4, "no label of its metrics"),
            (&chart("dimensions: [depth]").repeat(2), 5, "another chart has the id `c`"),
            (&chart("dimensions: []"), 4, "dimension"),
            ("  - { context: c, units: u, dimensions: [depth] }", 4, "title"),
        ],
    );
}

#[test]
fn all_are_told_at_once_in_the_order_of_their_lines() {
    let found = mistakes("counters: { b: nothing }\ngauges: { a: $.a + }\nfile: relative\n");
    assert_eq!(Vec::from_iter(found.iter().map(|it| &it[..2])), ["1:", "2:", "3:"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_definition_with_a_line_lost_or_cut_short_compiles_or_is_refused_with_a_line(file: Index, line: Index, cut: Index) {
        let mut lines = Vec::from_iter(file.get(FILES).2.lines());
        let count = lines.len() as u32;
        let line = line.get_mut(&mut lines);
        *line = &line[..line.floor_char_boundary(cut.index(line.len() + 1))];
        for error in Definition::parse("shop", lines.join("\n").as_bytes()).err().unwrap_or_default() {
            prop_assert!(error.line().is_some_and(|line| line <= count + 1), "{error}");
        }
    }
}

#[test]
fn the_search_for_mistakes_grows_no_faster_than_the_definition() {
    let allocations = |metrics: usize| {
        let gauges = String::from_iter((0..metrics).map(|n| format!("  heat_{n:03}: $.a\n")));
        let text = format!("url: http://kiln/\ngauges:\n{gauges}");
        allocation_counter::measure(|| assert_eq!(mistakes(&text), [""; 0])).count_total
    };
    // The first also builds the decoder.
    let [_, few, many] = [1, 50, 500].map(allocations);
    assert!(many < 12 * few, "{few} and {many}");
}
