use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use super::*;

const NGINX: &str = r"^Active connections: (?P<active>\d+)\s+server accepts handled requests\s+(?P<accepts>\d+) (?P<handled>\d+) (?P<requests>\d+)";

pub(crate) fn repeatable() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn any_json() -> impl Strategy<Value = Json> {
    let scalar = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i64>().prop_map(Json::from),
        any::<u64>().prop_map(Json::from),
        any::<i16>().prop_map(|eighths| Json::from(f64::from(eighths) / 8.0)),
        "[a\"\\\\é\n]{0,3}".prop_map(Json::from),
    ];
    scalar.prop_recursive(3, 60, 20, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Json::from),
            prop::collection::vec(("[a-e]{1,2}", inner), 0..30).prop_map(Json::from_iter),
        ]
    })
}

/// Also checks that each child is found by its key.
pub(crate) fn to_json(item: Item<'_>) -> Json {
    match item.value() {
        Value::Null => Json::Null,
        Value::Bool(it) => it.into(),
        Value::Int(it) => serde_json::Number::from_i128(it).unwrap().into(),
        Value::Float(it) => it.into(),
        Value::Text(it) => it.into(),
        Value::List => Json::from_iter(item.children().enumerate().map(|(position, child)| {
            assert_eq!(child.key(), Value::Int(position as i128));
            assert_eq!(item.nth(position).map(Item::place), Some(child.place()));
            to_json(child)
        })),
        Value::Map => Json::from_iter(item.children().map(|child| {
            let Value::Text(name) = child.key() else { panic!("a key is not text") };
            assert_eq!(item.get(name).map(Item::place), Some(child.place()));
            (name, to_json(child))
        })),
    }
}

pub(crate) fn tree_of(keys: &Keys<'_>, body: &str) -> Tree {
    let mut tree = Tree::default();
    Format::new(keys).unwrap().read(body.as_bytes(), &mut tree).unwrap();
    tree
}

pub(crate) fn of(format: Kind) -> Keys<'static> {
    Keys { format, ..Keys::default() }
}

fn split(format: Kind, separator: &str) -> Keys<'_> {
    Keys { separator: Some(separator), ..of(format) }
}

fn matching(format: Kind, pattern: &str) -> Keys<'_> {
    Keys { pattern: Some(pattern), ..of(format) }
}

fn keyed(format: Kind) -> Keys<'static> {
    Keys { keyed_by: Some("name"), ..of(format) }
}

fn refusal(keys: &Keys<'_>, body: impl AsRef<[u8]>) -> String {
    let mut tree = tree_of(&of(Kind::Json), "[1]");
    let error = Format::new(keys).unwrap().read(body.as_ref(), &mut tree).unwrap_err();
    assert_eq!(tree.root().value(), Value::Null);
    error.to_string()
}

/// Each is read the same with CRLF, with a byte order mark, without its last line end, and after any other.
#[test]
fn each_format_makes_its_tree() {
    use Kind::*;
    let columns = ["name".to_owned(), "n".to_owned()];
    #[rustfmt::skip]
    let cases = [
        (of(Json), "{\"a\": [1, -2, 0.5, \"x\\n\"],\n\"b\": {\"c\": null, \"d\": true}}\n",
            json!({"a": [1, -2, 0.5, "x\n"], "b": {"c": null, "d": true}})),
        (of(Json), "18446744073709551615\n", json!(u64::MAX)),
        (of(Json), "{\"a\": 1, \"b\": 2, \"a\": 3}\n", json!({"a": 1, "b": 2})),
        (keyed(Json), "[{\"name\": \"a\", \"n\": 1}, {\"name\": 7}, {\"name\": \"a\"}]\n",
            json!({"a": {"name": "a", "n": 1}, "7": {"name": 7}})),
        (of(Yaml), "---\njobs-ready: 3\nversion: \"1.13\"\ntime: 0.25\nos: #1 SMP\nid: 0fa3\ndraining: false\n\n",
            json!({"jobs-ready": 3, "version": "1.13", "time": 0.25, "os": null, "id": "0fa3", "draining": false})),
        (of(Yaml), "---\n- default\n- mail\n", json!(["default", "mail"])),
        (of(Yaml), "a: &x {b: [0x10, '1', ~, yes, inf]}\nc: *x\n",
            json!({"a": {"b": [16, "1", null, "yes", "inf"]}, "c": {"b": [16, "1", null, "yes", "inf"]}})),
        (of(Yaml), "a: 1\na: 2\n", json!({"a": 2})),
        (keyed(Yaml), "- name: 007\n", json!({"007": {"name": 7}})),
        (of(Pairs), "a\t1\n  b   two words \nalone\n\na 3\n", json!({"a": "1", "b": "two words"})),
        (split(Pairs, ":"), "localhost\nTotal kBytes: 12\nTime: 10:30\nNone:\n: 1\n",
            json!({"Total kBytes": "12", "Time": "10:30", "None": ""})),
        (split(Pairs, "=>"), "a.b => 1\nc = 2\n", json!({"a.b": "1"})),
        (Keys { prefix: Some("STAT"), ..of(Pairs) }, "STAT pid 7\nITEM a 1\nEND\n", json!({"pid": "7"})),
        (of(Table), "# a  b\n\n 1  x y \n", json!([{"a": "1", "b": "x y"}])),
        (split(Table, ","), "# a,b,\n1, 2 ,\n,\n", json!([{"a": "1", "b": "2"}, {"a": "", "b": ""}])),
        (split(Table, ","), "\"a,\",b\n \"x\"\",y\" ,\"\"\n5\" disk,\"\"\"\"\n",
            json!([{"a,": "x\",y", "b": ""}, {"a,": "5\" disk", "b": "\""}])),
        (split(Table, ","), "a,a\n1,2\n", json!([{"a": "1"}])),
        (Keys { columns: Some(&columns), ..split(Table, "\t") }, "a b\t1\t9\n\t\"2\"\n",
            json!([{"name": "a b", "n": "1"}, {"name": "", "n": "2"}])),
        (Keys { columns: Some(&columns), ..keyed(Table) }, "", json!({})),
        (keyed(Table), "name n\na 1\n", json!({"a": {"name": "a", "n": "1"}})),
        (matching(Table, r"(?m)^(?P<a>\w+)(=(?P<b>.*))?$"), "x=1\ny\n", json!([{"a": "x", "b": "1"}, {"a": "y"}])),
        (matching(Table, r"(?P<n>\d*)"), "é1é22\n", json!([{"n": "1"}, {"n": "22"}])),
        (matching(Regex, r"a(?P<a>\d)|b(?P<b>\d)|c(?P<c>\d)"), "b1 b2\na3\n", json!({"b": "1", "a": "3"})),
        (matching(Regex, r"(?P<a>.+)\n(?P<b>.+)"), "1\n2\n", json!({"a": "1", "b": "2"})),
        (matching(Regex, NGINX), "Active connections: 1 \nserver accepts handled requests\n 2 3 4 \n",
            json!({"active": "1", "accepts": "2", "handled": "3", "requests": "4"})),
        (of(Prometheus), "# TYPE b gauge\nb{value=\"v\",k=\"\\\"\"} 1e3 17\na 0.5\n{\"b\"} 2\nb_sum 3\n",
            json!({"a": [{"value": 0.5}], "b": [{"_value": "v", "k": "\"", "value": 1000}, {"value": 2}],
                "b_sum": [{"value": 3}]})),
        (of(Prometheus), "", json!({})),
    ];
    let mut tree = Tree::default();
    for (keys, body, want) in &cases {
        let format = Format::new(keys).unwrap();
        let unended = body.strip_suffix('\n').unwrap_or(body);
        for body in [*body, &*body.replace('\n', "\r\n"), &format!("\u{feff}{body}"), unended] {
            assert_eq!(format.read(body.as_bytes(), &mut tree), Ok(BadLines::default()), "{body:?}");
            assert_eq!(to_json(tree.root()).to_string(), want.to_string(), "{body:?}");
        }
    }
}

#[test]
fn what_is_not_utf8_is_replaced() {
    let mut tree = Tree::default();
    for (kind, body) in [(Kind::Json, &b"{\"a\": \"x\xff\"}"[..]), (Kind::Yaml, b"a: x\xff"), (Kind::Pairs, b"a x\xff")]
    {
        Format::new(&of(kind)).unwrap().read(body, &mut tree).unwrap();
        assert_eq!(to_json(tree.root()), json!({"a": "x\u{fffd}"}));
    }
}

#[test]
fn a_number_of_yaml_keeps_its_spelling() {
    let tree = tree_of(&of(Kind::Yaml), "- 007\n- 1.10\n");
    let both: Vec<_> = tree.root().children().map(|item| (item.value(), item.written())).collect();
    assert_eq!(both, [(Value::Int(7), Some("007")), (Value::Float(1.1), Some("1.10"))]);
}

#[test]
fn a_bad_line_is_counted_and_the_rest_is_read() {
    let csv = || split(Kind::Table, ",");
    #[rustfmt::skip]
    let cases = [
        (of(Kind::Table), "a b\n\n1\n2 3\n4\n", 2, "line 3: it has too few cells", json!([{"a": "2", "b": "3"}])),
        (csv(), "a\n1,2\n3,\n", 1, "line 2: it has too many cells", json!([{"a": "3"}])),
        (csv(), "a\n\"1\n2\n", 1, "line 2: a quote is never closed", json!([{"a": "2"}])),
        (csv(), "a\n\"1\"2\n", 1, "line 2: text follows a closing quote", json!([])),
        (of(Kind::Prometheus), "a{k=\"1\"} x\na 2\n", 1, "line 1: its value is missing or not a number",
            json!({"a": [{"value": 2}]})),
        (of(Kind::Prometheus), "a 2\na{k=\"1\",k=\"2\"} 1\n", 1, "line 2: it has a label twice",
            json!({"a": [{"value": 2}]})),
        (keyed(Kind::Json), "[{\"name\": null}, 1]", 2, "item 1: it has no text or whole number under `name`", json!({})),
    ];
    for (keys, body, count, first, want) in cases {
        let mut tree = Tree::default();
        let bad = Format::new(&keys).unwrap().read(body.as_bytes(), &mut tree).unwrap();
        assert_eq!((bad.count, &*bad.first, to_json(tree.root())), (count, first, want), "{body:?}");
    }
}

#[test]
fn a_refusal_says_where_and_repeats_nothing() {
    #[rustfmt::skip]
    let cases = [
        (of(Kind::Json), " \n", "is empty"),
        (of(Kind::Json), "{\n\"a\": secret}", "is not JSON: expected value at line 2 column 6"),
        (of(Kind::Json), "{} secret", "is not JSON: trailing characters at line 1 column 4"),
        (keyed(Kind::Json), "{}", "is not a list, which `keyed_by` needs"),
        (of(Kind::Yaml), "a: 1\nb: *secret", "cannot be read as YAML: line 2: an alias without an anchor"),
        (of(Kind::Table), "\n", "is empty"),
        (of(Kind::Table), "#\n", "is not a table: line 1: it names no column"),
        (of(Kind::Prometheus), "<secret>", "is not Prometheus text: line 1: it does not start with a metric name"),
    ];
    for (keys, body, want) in cases {
        assert_eq!(refusal(&keys, body), want);
    }
}

#[test]
fn a_key_that_does_not_fit_is_named() {
    let (none, twice) = ([], ["a".to_owned(), "a".to_owned()]);
    let cases = [
        (split(Kind::Json, ":"), "separator", "only if `format` is `pairs` or `table`"),
        (split(Kind::Pairs, ""), "separator", "empty"),
        (split(Kind::Pairs, "\n"), "separator", "line end"),
        (split(Kind::Table, r"\t"), "separator", "double quotes"),
        (Keys { prefix: Some("a"), ..of(Kind::Table) }, "prefix", "only if"),
        (Keys { columns: Some(&none), ..of(Kind::Table) }, "columns", "empty"),
        (Keys { columns: Some(&twice), ..of(Kind::Table) }, "columns", "`a` twice"),
        (Keys { columns: Some(&twice), ..matching(Kind::Table, "(?P<a>.)") }, "columns", "beside `pattern`"),
        (of(Kind::Regex), "pattern", "needs it"),
        (matching(Kind::Regex, "(a)"), "pattern", "named group"),
        (matching(Kind::Regex, "("), "pattern", "not a valid regular expression"),
        (keyed(Kind::Pairs), "keyed_by", "only if"),
        (Keys { columns: Some(&twice[1..]), ..keyed(Kind::Table) }, "keyed_by", "no column `name`"),
        (Keys { pattern: Some("(?P<a>.)"), ..keyed(Kind::Table) }, "keyed_by", "no column `name`"),
    ];
    for (keys, key, cause) in cases {
        let misfit = Format::new(&keys).err().unwrap();
        assert!(misfit.key == key && misfit.cause.contains(cause), "{misfit:?}");
    }
}

#[test]
fn only_a_regex_fixes_the_names() {
    let names = |kind| Format::new(&matching(kind, "(?P<a>.)(.)(?P<b>.)")).unwrap().names().map(|it| it.join(" "));
    assert_eq!((names(Kind::Regex), names(Kind::Table)), (Some("a b".into()), None));
}

#[test]
fn what_no_path_can_reach_is_left_out() {
    let replies = [
        (Kind::Json, r#"{"a": {"b": 1}, "ab": [[2]], "b": 3}"#),
        (Kind::Yaml, "a: 1\nab: 2\nb: 3"),
        (Kind::Pairs, "a 1\nab 2\nb 3"),
        (Kind::Prometheus, "a 1\na 1\nab 2\nab 2\nb 3"),
    ];
    let cases: [(&[(&str, bool)], &str); _] = [
        (&[], "a ab b"),
        (&[("$.ab", false)], "ab"),
        (&[("$['a', 'b'][*]", false)], "a b"),
        (&[("$['a', *]", false)], "a ab b"),
        (&[("$.a", false), (".b", false)], "a"),
        (&[("$.a", false), (".b", true)], "a b"),
        (&[("$.a[?@.ab]", true)], "a"),
        (&[("$.a", false), (".x[?!(@.y || length($.b) > 1)]", false)], "a b"),
        (&[("$.a[?count($.*) > 1]", false)], "a ab b"),
        (&[("$..b", false), ("$.a", false)], "a ab b"),
        (&[("$.a", false), ("@", true)], "a ab b"),
    ];
    for (kind, body) in replies {
        let whole = to_json(tree_of(&of(kind), body).root());
        for (paths, kept) in cases {
            let (mut format, mut tree) = (Format::new(&of(kind)).unwrap(), Tree::default());
            for (path, is_at_top) in paths {
                format.want(&Path::parse_start(path).unwrap().0, *is_at_top);
            }
            format.read(body.as_bytes(), &mut tree).unwrap();
            let want = Json::from_iter(kept.split(' ').map(|name| (name, whole[name].clone())));
            assert_eq!(to_json(tree.root()), want, "{kind:?} {paths:?}");
        }
    }
}

#[test]
fn the_first_of_equal_keys_counts_in_a_map_of_any_size() {
    for size in [1, 6, 7, 12, 13, 1000] {
        let body: String = (0..2 * size).map(|n| format!("k{} {n}\n", n % size)).collect();
        let tree = tree_of(&of(Kind::Pairs), &body);
        assert_eq!(to_json(tree.root()), Json::from_iter((0..size).map(|n| (format!("k{n}"), n.to_string()))));
        assert!(tree.root().get("k").is_none());
    }
}

#[test]
fn a_steady_reply_allocates_nothing() {
    let many = |line: &str| (0..100).map(|n| line.replace('N', &n.to_string())).collect::<String>();
    let cases = [
        (keyed(Kind::Json), format!("[{}{{\"name\": 1}}]", many(r#"{"name": "kN", "value": [N, 0.5]},"#))),
        (of(Kind::Yaml), format!("---\nos: \"#1 SMP\"\n{}", many("key-N: N\n"))),
        (of(Kind::Yaml), many("- tube.N\n")),
        (split(Kind::Pairs, ":"), many("Key N: N\r\n")),
        (split(Kind::Table, ","), many("\"a\"\"N\",N\n")),
        (matching(Kind::Table, r"(?P<key>\w+)=(?P<value>\d+)"), many("kN=N\r\n")),
        (matching(Kind::Regex, NGINX), "Active connections: 1 \nserver accepts handled requests\n 2 3 4 \n".into()),
        (of(Kind::Prometheus), many("# HELP a A.\na{k=\"N\",l=\"\"} N\nbN 0.5\n")),
    ];
    let cases = cases.map(|(keys, body)| (Format::new(&keys).unwrap(), body));
    let mut tree = Tree::default();
    let mut read_all = || {
        for (format, body) in &cases {
            assert_eq!(format.read(body.as_bytes(), &mut tree).unwrap().count, 0);
            assert!(tree.len() > 4);
        }
    };
    read_all();
    assert_eq!(allocation_counter::measure(read_all).count_total, 0);
}

#[test]
fn memory_is_in_proportion_to_the_reply() {
    let item = |n| format!(r#"{{"name":"queue{n}","depth":{n},"rates":{{"in":1.5,"out":2}}}}"#);
    let body = format!("[{}]", (0..10_000).map(item).collect::<Vec<_>>().join(","));
    let mut held = 0;
    let counted = allocation_counter::measure(|| held = tree_of(&keyed(Kind::Json), &body).bytes());
    assert!(counted.bytes_max < 8 * body.len() as u64 && held > body.len(), "{held} of {counted:?}");
    assert!(counted.count_total < 100);
}

#[test]
fn a_reply_past_a_limit_is_refused() {
    let nested = |levels| "[".repeat(levels) + &"]".repeat(levels);
    assert_eq!(tree_of(&of(Kind::Json), &nested(127)).len(), 127);
    assert_eq!(refusal(&of(Kind::Json), nested(128)), "has more than 127 levels");
    assert_eq!(tree_of(&of(Kind::Yaml), &nested(64)).len(), 64);
    assert!(refusal(&of(Kind::Yaml), nested(65)).ends_with("nest more than 64 deep"));
    assert_eq!(refusal(&of(Kind::Pairs), vec![0; MAX_BYTES + 1]), "is larger than 64 MiB");
    assert_eq!(refusal(&of(Kind::Yaml), vec![0; (8 << 20) + 1]), "is larger than 8 MiB, the limit for YAML");
    assert!(refusal(&of(Kind::Table), "a".repeat(257)).ends_with("longer than 256 bytes"));
    assert!(refusal(&of(Kind::Table), "a ".repeat(10_001)).ends_with("more than 10,000 columns"));
    let aliases: String = (1..30).map(|n| format!("k{n}: &k{n} [*k{0}, *k{0}]\n", n - 1)).collect();
    assert!(refusal(&of(Kind::Yaml), format!("k0: &k0 1\n{aliases}")).contains("more than 500000 values"));
}

#[test]
fn a_tree_takes_no_more_than_its_limit_of_values() {
    let mut tree = Tree::default();
    let mut out = Builder::new(&mut tree, false);
    out.tree.nodes.resize(MAX_VALUES - 2, tree::Node { key: tree::Key::Position(0), data: tree::Data::Null });
    assert!(json::read("[1, 2]", &Wanted::All, &mut out).is_ok());
    let error = json::read("[3]", &Wanted::All, &mut out).err().unwrap();
    assert_eq!(error.to_string(), "has more than 4 million values");
}

proptest! {
    #![proptest_config(repeatable())]

    #[test]
    fn json_is_read_as_written(want in any_json()) {
        prop_assert_eq!(to_json(tree_of(&of(Kind::Json), &want.to_string()).root()), want);
    }

    #[test]
    fn a_cell_in_quotes_is_read_as_written(cells in prop::array::uniform2("[a,\" é]{0,6}")) {
        let [a, b] = cells.each_ref().map(|cell| cell.replace('"', "\"\""));
        let tree = tree_of(&split(Kind::Table, ","), &format!("a,b\n\"{a}\",\"{b}\""));
        prop_assert_eq!(to_json(tree.root()), json!([{"a": cells[0], "b": cells[1]}]));
    }

    #[test]
    fn any_text_gives_a_sound_tree_or_a_refusal(body in "([ab1 ,:#=\"{}é\t\r\n-]|\\[|\\]){0,24}") {
        use Kind::*;
        let mut tree = Tree::default();
        for keys in [of(Json), of(Yaml), of(Pairs), split(Pairs, "é"), of(Table), split(Table, ","), of(Prometheus)] {
            let is_read = Format::new(&keys).unwrap().read(body.as_bytes(), &mut tree).is_ok();
            prop_assert!(to_json(tree.root()).is_null() || is_read);
        }
    }

    #[test]
    fn the_quick_way_to_read_yaml_agrees_with_the_full_one(
        start in "(---\n)?",
        lines in prop::collection::vec(r##"([ab1._/+-]{1,2}|null)~([a1._/+-]{0,3}|null|"[a #:']{0,3}"|#[a: ]{0,2})\r?\n{1,2}"##, 1..3),
        is_list: bool,
    ) {
        let line = |line: &String| match line.split_once('~').unwrap() {
            (_, value) if is_list => format!("- {value}"),
            (key, value) => format!("{key}: {value}"),
        };
        let body = start + &lines.iter().map(line).collect::<String>();
        let mut full = Tree::default();
        let mut out = Builder::new(&mut full, false);
        let want = yaml::read_any(&body, &mut out).map(|top| out.finish(top)).map(|()| to_json(full.root()));
        let mut tree = Tree::default();
        let got = Format::new(&of(Kind::Yaml)).unwrap().read(body.as_bytes(), &mut tree).map(|_| to_json(tree.root()));
        prop_assert_eq!(got, want);
    }
}
