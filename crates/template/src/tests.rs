use gleaner_config::Node;
use serde_json::json;

use super::*;

fn draft(source: &str) -> Result<Draft, Fault> {
    let item = json!({
        "name": "east", "port": "9187", "count": 3, "big": 1_000_000, "on": true, "off": false, "blank": "",
        "path": "/opt/kiln/bin/fire", "tags": ["hot", "dry"], "labels": {"a/b": "gold", "zone": "b"}, "odd": "a\"\n",
    });
    let fields = Value::record([("Item", Value::item(&Node::from(item), true)), ("Word", Value::setting("own"))]);
    let variables = |name: &str| (name == "KILN").then(|| "lit".to_owned());
    Renderer::new((&Target { id: "http_east".into(), fields }).into(), &variables)
        .render(&parse(source, &[])?.0)
        .cloned()
}

/// Each case is what stands between the first `{{` and the last `}}`.
fn check(cases: &[(&str, &str)]) {
    for (source, want) in cases {
        let output = draft(&format!("{{{{ {source} }}}}")).map(|output| output.as_str().to_owned());
        assert_eq!(output.as_deref(), Ok(*want), "{source}");
    }
}

#[test]
fn the_language_is_gos() {
    #[rustfmt::skip]
    check(&[
        (r#""a\x2d\u00e9\101\n" }}{{ `\n` }}{{ 'a'"#, "a-éA\n\\n97"),
        ("print 0x10 010 1_000 -3 1.50 1e6 .5 1e-5", "16 8 1000 -3 1.5 1e+06 0.5 1e-05"),
        ("1 -}} \n b \n {{- 2 }} {{- /* }} */ -}} {{-3", "1b2-3"),
        (".Item.count }} {{ .Item.big }} {{ .Item.tags }} {{ .Item.labels", "3 1e+06 [hot dry] map[a/b:gold zone:b]"),
        ("if .Item.off }}a{{ else if .Item.blank }}b{{ else if .Item.tags }}c{{ else }}d{{ end", "c"),
        ("with .Item.blank }}a{{ else with $v := .Item.labels }}{{ .zone }}{{ $v.zone }}{{ $.Item.name }}{{ end", "bbeast"),
        ("$a := 1 }}{{ $b := 1 }}{{ if true }}{{ $a = 2 }}{{ $b := 2 }}{{ end }}{{ $a }}{{ $b", "21"),
        ("range $k, $v := .Item.labels }}{{ $k }}={{ $v }};{{ end", "a/b=gold;zone=b;"),
        ("range $v := .Item.tags }}{{ $v }}{{ . }}{{ end }}{{ range list }}a{{ else }}b{{ end", "hothotdrydryb"),
        ("range 9 }}{{ if eq . 1 }}{{ continue }}{{ else if eq . 3 }}{{ break }}{{ end }}{{ . }}{{ end", "02"),
        (r#"define "a" }}<{{ $ }}>{{ end }}{{ template "a" 1 }}{{ block "b" .Item }}{{ .name }}{{ end"#, "<1>east"),
        (r#"(index .Item "labels").zone | printf "%s_%s" "x" | upper"#, "X_B"),
        (r#"index .Item "absent" }} {{ eq (index .Item "absent") "a""#, "<no value> false"),
        ("and .Item.off .Item.absent }} {{ or .Item.blank .Item.name .Item.absent", "false east"),
        (".TUID }} {{ . }} {{ gt .Hash 0", "http_east http_east true"),
    ]);
}

#[test]
fn functions_give_what_go_and_sprig_do() {
    #[rustfmt::skip]
    check(&[
        (r#"list (eq 1 2 1) (ne "a" "a") (lt "9187" "92") (le 2 2) (gt 2.5 3.0) (ge 10 2)"#, "[true false true true false true]"),
        (r#"list (default 1 0) (coalesce "" 2) (ternary 3 4 false) (empty list) (all 1 0) (any 1 0)"#, "[1 2 4 true false true]"),
        (r#"list (kindOf .Item) (kindIs "slice" .Item.tags) (deepEqual .Item.tags (list "hot" "dry"))"#, "[map true true]"),
        (r#"printf "%5s|%-5s|%.2s|%q|%03d|%+d|%#x|%X|%c|%%" "a" "b" "cde" "f" -7 8 255 "\xc3\xa9" 65"#, r#"    a|b    |cd|"f"|-07|+8|0xff|C3A9|A|%"#),
        (r#"printf "%.0f %6.2f %e %g %.3g %v %t" .Item.big 1.5 1.5 1e21 1234.5 .Item.tags true"#, "1000000   1.50 1.500000e+00 1e+21 1.23e+03 [hot dry] true"),
        (r#"printf "%d %s %s" .Item.port .Item.count }} {{ printf "%[2]s" "a" "b" }} {{ printf "" 1"#, "%!d(string=9187) %!s(float64=3) %!s(MISSING) b %!(EXTRA int=1)"),
        (r#"cat "a" nil 1 }} {{ quote .Item.odd 1 }} {{ squote "b" }} {{ println "c" 2"#, "a 1 \"a\\\"\\n\" \"1\" 'b' c 2\n"),
        (r#"list (trim " a ") (trimAll "-" "-b-") (trimPrefix "e" .Item.name) (trimSuffix "x" "c") (trim " ")"#, "[a b ast c ]"),
        (r#"list (trunc 2 "abc") (trunc -2 "abc") (substr 1 9 "abc") (trunc 1 "é") (title "a b-c") (nospace "a b")"#, "[ab bc bc  A B-C ab]"),
        (r#"list (repeat 2 "a") (replace "/" "-" "a/b") (contains "as" "east") (hasPrefix "a" "b") (hasSuffix "b" "ab")"#, "[aa a-b true false true]"),
        (r#""a\nb" | nindent 2"#, "\n  a\n  b"),
        (r#"list (splitList "," "a,b") (split "," "a,b")._1 (splitn "," 2 "a,b,c")._1 (splitList "" "ab")"#, "[[a b] b b,c [a b]]"),
        (r#".Item.tags | sortAlpha | join ",""#, "dry,hot"),
        (r#"list (base .Item.path) (dir .Item.path) (ext "a.b/c.d") (clean "/../a//b/../c") (dir "a")"#, "[fire /opt/kiln/bin .d /a/c .]"),
        (r#"list (regexFind "[0-9]+" "a12b3") (regexFindAll "\\d" "1a2" -1) (regexSplit "," "a,b,c" 2) (regexMatch "(" "(")"#, "[12 [1 2] [a b,c] false]"),
        (r#"list (regexReplaceAll "a(.)" "abac" "${1}!") (regexReplaceAllLiteral "a" "ab" "$1") (regexQuoteMeta "a.b-")"#, r"[b!c! $1b a\.b-]"),
        (r#"list (glob "east" "w*" "e?s[r-u]") (match "sp" "a:2" "!*:2 *") (match "re" "ab" (print "^a")) (match "x" "a" "*")"#, "[true false true false]"),
        (r#"range list "/opt/**/fire" "/opt/*/fire" "**" "/opt/**" "/opt/{a,kiln}/[!a]??/f*" "/o**" "[" }}{{ match "dstar" $.Item.path . }} {{ end"#, "true false true true true false false "),
        ("$l := list 1 2 2 0 }}{{ list (first $l) (last $l) (rest $l) (initial $l) (uniq $l) (compact $l) (without $l 2)", "[1 0 [2 2 0] [1 2 2] [1 2 0] [1 2 2] [1 0]]"),
        ("$l := list 1 2 }}{{ list (mustAppend $l 3) (prepend $l 0) (concat $l $l) (reverse $l) (has 2 $l) (slice $l 1) (len $l)", "[[1 2 3] [0 1 2] [1 2 1 2] [2 1] true [2] 2]"),
        ("list (until 3) (untilStep 5 0 -2) (until 0) (index .Item.tags 1)", "[[0 1 2] [5 3 1] [] dry]"),
        (r#"$d := dict "a" 1 "b" 2 }}{{ list (get $d "x") (hasKey $d "a") (keys $d) (values $d) (pick $d "a") (omit $d "a") (pluck "a" $d $d)"#, "[ true [a b] [1 2] map[a:1] map[b:2] [1 1]]"),
        (r#"$d := dict "a" 1 }}{{ range .Item.tags }}{{ $_ := set $d . 2 }}{{ end }}{{ $_ := unset $d "a" }}{{ $d"#, "map[dry:2 hot:2]"),
        (r#"merge (dict "a" 1 "b" 0) (dict "a" 2 "b" 2) }} {{ mergeOverwrite (dict "a" (dict "b" 1)) (dict "a" (dict "c" 2))"#, "map[a:1 b:2] map[a:map[b:1 c:2]]"),
        (r#"dig "labels" "zone" "x" .Item }}{{ dig "a" "b" "x" .Item"#, "bx"),
        (r#"list (add 1 .Item.port) (sub 1 2) (mul 2 .Item.count) (div 7 2) (mod 7 2) (max 1 2) (min 1 2) (add1 "x") (atoi "08")"#, "[9188 -1 6 3 1 2 1 1 8]"),
        (r#"list (addf 1 0.5) (divf 1 4) (floor 1.5) (ceil "1.5") (round 1.256 2) (int "2.0") (float64 "1e3")"#, "[1.5 0.25 1 2 1.26 2 1000]"),
        (r#"list (b64enc "ab") (b64dec "YWI=") (sha256sum "" | trunc 6) (urlquery "a b&é") (fromJson "{\"a\":[1]}").a"#, "[YWI= ab e3b0c4 a+b%26%C3%A9 [1]]"),
        (r#"pick .Item "big" "odd" "tags" "on" | toJson"#, r#"{"big":1000000,"odd":"a\"\n","on":true,"tags":["hot","dry"]}"#),
        (r#"dict "a" (list .Item.labels list) "b" .Item.port "c" (dict "d" nil) | toYaml"#, "a:\n- a/b: gold\n  zone: b\n- []\nb: \"9187\"\nc:\n  d: null\n"),
        (r#"list (addf 0.1 0.2) (int "1.5") (printf "%+v %T" 1 "a") (typeOf list) (push (tuple 1) 2) (html "<&")"#, "[0.3 1 1 string []interface {} [1 2] &lt;&amp;]"),
        (r#"list (sha1sum "abc" | trunc 8) (osBase .Item.path) (trimall "-" "-a-") (biggest 1 2)"#, "[a9993e36 fire a 2]"),
        (r#"urlParse "HTTP://a:b@[::1]:80/c?d#e""#, "map[fragment:e host:[::1]:80 hostname:::1 opaque: path:/c query:d scheme:http userinfo:a:b]"),
        (r#"env "KILN" }} {{ expandenv "$KILN-${KILN}$ $NONE.""#, "lit lit-lit$ ."),
        (r#"list (promPort .Item.port) (promPort "80") (promPort "many")"#, "[postgresql_exporter  ]"),
    ]);
}

#[test]
fn pieces_keep_their_origins_and_what_is_computed_has_the_least_trusted() {
    #[rustfmt::skip]
    let cases = [
        (r#"printf "a%sb%s" .Item.name .Word"#,           "a<east>b(own)"),
        (r#"cat "a" .Item.count | quote | indent 1"#,     r#" "a <3>""#),
        (r#"print " a" .Item.name " " | trim"#,           "a<east>"),
        (r#"default "a" .Item.blank"#,                    "a"),
        (r#"get (dict "east" "a") .Item.name"#,           "a"),
        (r#"print "a" .Item.name | upper"#,               "<AEAST>"),
        (r#"replace "x" .Item.blank "ax" "#,              "<a>"),
        (r#"printf .Item.name }}{{ upper .Word"#,         "<east>(OWN)"),
        (r#"trunc (len .Item.name) "abcdef""#,            "<abcd>"),
        (r#"printf "%c" (add 62 .Item.count)"#,           "<A>"),
        (r#"toJson .Item.labels | fromJson | toJson"#,    r#"{"<a/b>":"<gold>","<zone>":"<b>"}"#),
        (r#"omit .Item.labels "a/b" | toYaml"#,           "[zone]: <b>\n"),
        ("keys .Item.labels | last }} {{ .Item.tags",     "<zone> <[hot dry]>"),
        (r#"env "KILN""#,                                 "(lit)"),
    ];
    for (source, want) in cases {
        let output = draft(&format!("{{{{ {source} }}}}")).unwrap();
        let marked = output.pieces().map(|Piece { text, origin, .. }| match origin {
            Origin::Template => text.into(),
            Origin::Setting => format!("({text})"),
            Origin::ItemKey => format!("[{text}]"),
            Origin::Target => format!("<{text}>"),
        });
        assert_eq!(marked.collect::<String>(), want, "{source}");
    }
}

#[test]
fn what_does_not_parse_is_refused_with_its_line() {
    let nested = format!("{{{{ {}1{} }}}}", "(".repeat(5000), ")".repeat(5000));
    let (piped, blocks) = (format!("{{{{ 1{} }}}}", "|not".repeat(5000)), "{{ if 1 }}".repeat(5000));
    #[rustfmt::skip]
    let cases = [
        ("{{ if false }}\n{{ now }}{{ end }}",                 2, "no function `now`"),
        ("{{ if 1 }}{{ $a := 1 }}{{ end }}\n\n{{ $a }}",       3, "no variable `$a`"),
        ("{{ $a = 1 }}",                                       1, "no variable `$a`"),
        ("\n{{ range 1 }}\n{{ if 1 }}{{ end }}",               2, "`range` has no `end`"),
        ("a -}}\n{{ end }}",                                   2, "belongs to no"),
        ("{{ else }}",                                         1, "belongs to no"),
        ("{{ if 1 }}{{ else }}\n{{ else }}{{ end }}",          2, "one too many"),
        ("{{ if 1 }}{{ end if }}",                             1, "must follow"),
        ("{{ break }}",                                        1, "in a `range`"),
        ("{{ .Labels.app-name }}",                             1, "with `index`"),
        ("{{ .A ",                                             1, "never closed"),
        ("{{ \"a }}",                                          1, "never closed"),
        ("{{ (1 }}",                                           1, "never closed"),
        ("{{ 1) }}",                                           1, "has no `(`"),
        (r#"{{ "\d" }}"#,                                      1, "unknown escape"),
        ("{{ 'ab' }}",                                         1, "double quotes"),
        ("{{ }}",                                              1, "missing"),
        (&nested, 1, "deep"), (&piped, 1, "deep"), (&blocks, 1, "deep"),
    ];
    for (source, line, words) in cases {
        let fault = parse(source, &[]).err().unwrap();
        assert!(fault.line == line && fault.cause.contains(words), "{source:.60}: {fault:?}");
    }
}

#[test]
fn a_rendering_that_fails_or_runs_away_is_ended_and_quotes_no_value() {
    #[rustfmt::skip]
    let cases = [
        (".Item.absent",                                                        "no key `absent`"),
        (".Item.name.first",                                                    "no field `first`"),
        ("eq .Item.count 3",                                                    "cannot be compared"),
        (r#"upper (index .Item "absent")"#,                                     "is absent"),
        (r#"regexFind (print "(?" .Item.name) "a""#,                            "not valid"),
        (r#"fail (print "no " .Item.name)"#,                                    "no ..."),
        ("env .Item.name",                                                      "cannot name a variable"),
        ("expandenv .Item.name",                                                "cannot name a variable"),
        ("div 1 0",                                                             "divisor"),
        ("range 999999999 }}{{ end",                                            "too many steps"),
        ("until 999999999",                                                     "too many steps"),
        ("$l := 1 }}{{ range 60 }}{{ $l = list $l $l }}{{ end",                 "too many steps"),
        ("$l := 1 }}{{ range 999 }}{{ $l = list $l }}{{ end",                   "deep"),
        (r#"define "a" }}{{ template "a" }}{{ end }}{{ template "a""#,          "deep"),
        (r#"repeat 999999999999 "a""#,                                          "1 MiB"),
        (r#"$a := repeat 999999 "a" }}{{ replace "a" $a $a"#,                   "1 MiB"),
        (r#"$a := "a" }}{{ range 60 }}{{ $a = print $a $a }}{{ end"#,           "1 MiB"),
        (r#"$a := repeat 9999 "a" }}{{ range 9999 }}{{ $a }}{{ end"#,           "1 MiB"),
    ];
    for (source, words) in cases {
        let fault = draft(&format!("{{{{ {source} }}}}")).err().unwrap();
        assert!(fault.cause.contains(words) && !fault.cause.contains("east"), "{source}: {fault:?}");
    }
}

#[test]
fn a_lent_function_changes_the_lent_thing_at_once() {
    struct Kiln(std::cell::RefCell<Value>);

    impl Host for Kiln {
        fn field(&self, name: &str) -> Option<Value> {
            (name == "Heat").then(|| self.0.borrow().clone())
        }

        fn call(&self, _: &str, arguments: &[Value]) -> Result<Value, Cause> {
            Ok(self.0.replace(arguments[0].clone()))
        }
    }

    static LENT: [Function; 1] = [Function::lent("swap", 1..=1)];
    let (source, kiln) = ("{{ $k := . }}{{ swap 900 }} {{ $k.Heat }}", Kiln(Value::from("cold").into()));
    let template = parse(source, &LENT).unwrap().0;
    assert_eq!(Renderer::new(Value::Lent, &kiln).render(&template).unwrap().as_str(), "cold 900");
    assert_eq!(parse(source, &[]).err().unwrap().cause, "there is no function `swap`");
}
