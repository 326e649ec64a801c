use std::sync::LazyLock;

use gleaner_config::{Decoder, PipelineFile, Referent};
use gleaner_net::HttpOptions;
use gleaner_template::Value;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value as Json, json};

use super::*;
use crate::STOCK;
use crate::testing::Machine;

fn rule(id: &str, condition: &str, template: &str) -> Rule {
    Rule { id: id.into(), condition: condition.into(), template: (!template.is_empty()).then(|| template.into()) }
}

/// The jobs and the complaints, where the modules `web` and `web_3` have the options of HTTP.
fn run(rules: &[Rule], trust: Trust, fields: Value) -> (Vec<Job>, Vec<String>) {
    static SCHEMA: LazyLock<Json> = LazyLock::new(|| {
        let mut schema = Decoder::<HttpOptions>::new().schema().clone();
        schema["properties"]["peers"] = json!({"items": {"anyOf": [{"allOf": [{"$ref": "#"}]}]}});
        schema["properties"]["values"] = json!({"x-macros": true});
        schema
    });
    let machine =
        Machine { schemas: ["web", "web_3"].map(|it| (it.into(), SCHEMA.clone())).into(), ..Machine::default() };
    let (rules, _) = Rules::compile(rules, &[], trust).unwrap();
    let (mut jobs, mut complaints) = (Vec::new(), Vec::new());
    rules.render(&Target { id: "t".into(), fields }, &machine, &mut jobs, &mut |it| complaints.push(it.to_string()));
    (jobs, complaints)
}

/// The one job that `template` makes of `item`, or the one complaint.
fn job(template: &str, trust: Trust, item: &Json) -> Result<Job, String> {
    let item = Value::item(&item.clone().into(), true);
    let fields = Value::record([("Item", item), ("Word", Value::setting("${env:OWN} #\n"))]);
    match run(&[rule("web", "true", template)], trust, fields) {
        (mut jobs, complaints) if jobs.len() == 1 && complaints.is_empty() => Ok(jobs.remove(0)),
        (jobs, mut complaints) if complaints.len() == 1 && jobs.is_empty() => Err(complaints.remove(0)),
        other => panic!("{template} gives {other:?}"),
    }
}

/// The options as their collector gets them, with each live reference shown in brackets.
fn resolved(job: &Job) -> Node {
    let resolved = job.options.replace_references(&mut |reference, out| {
        match &reference.referent {
            Referent::Text(text) => *out += text,
            live => *out += &format!("<{}>", live.to_string().trim_matches(['$', '{', '}'])),
        }
        Ok::<_, gleaner_config::Error>(())
    });
    resolved.unwrap()
}

fn names(jobs: &[Job]) -> Vec<String> {
    jobs.iter().map(|job| format!("{}:{}", job.module, job.name)).collect()
}

#[test]
fn rules_run_in_order_past_failures_until_one_without_a_template_matches() {
    let rules = [
        rule("web", "True", "name: unmatched"),
        rule("web", "{{ not .Absent }}", "name: failed"),
        rule("web", " true\n", "- name: a.b\n-\n- {module: other, name: c}"),
        rule("web", "true", "{{ if false }}name: none{{ end }}\n"),
        rule("web", "true", "a sentence"),
        rule("web", "true", "name: [unclosed"),
        rule("web_2", "true", "{}"),
        rule("web_3", "true", "{}"),
        rule("stop", "{{ true }}", ""),
        rule("web", "true", "name: late"),
    ];
    let (jobs, complaints) = run(&rules, Trust::Inert, Value::record([]));
    assert_eq!(names(&jobs), ["web:a_b", "other:c", "web:web", "web_3:web_3"]);
    assert_eq!(complaints.len(), 4, "{complaints:?}");
    assert_eq!(complaints[0], "`match` of the rule `web`: there is no field `Absent`");
}

#[test]
fn a_condition_without_braces_is_told_at_load() {
    let rule = Rule { id: "kiln".into(), condition: "eq .Port 80".into(), template: None };
    let (_, warnings) = Rules::compile(&[rule], &["Port"], Trust::Inert).unwrap();
    assert!(matches!(&warnings[..], [it] if it.to_string().contains("can never give `true`")), "{warnings:?}");
}

#[test]
fn mistakes_are_told_at_load_with_their_rule_and_line() {
    let compile = |template: &str| {
        let file = format!(
            "discoverer: {{snmp: {{}}}}\nservices:\n- id: kiln\n  match: 'true'\n  config_template: {template:?}"
        );
        let rules = PipelineFile::parse("a.conf".as_ref(), file.as_bytes()).unwrap().pipeline.unwrap().rules;
        Rules::compile(&rules, &["Labels", "Env", "Credential.Name"], Trust::Inert)
    };
    let error = compile("a\n{{ nope }}").unwrap_err();
    assert_eq!(error.to_string(), "`config_template` of the rule `kiln`: in its line 2, there is no function `nope`");
    assert_eq!(error.line(), Some(5));

    #[rustfmt::skip]
    let cases = [
        ("{{ .Lables }}", "no `.Lables`"), ("{{ range 1 }}{{ $.Credential.Nam }}{{ end }}", "no `.Credential.Nam`"),
        (r#"{{ glob "a" "[" }}"#, "not a valid glob"), (r#"{{ "a" | regexMatch "(" }}"#, "regular expression"),
        (r#"{{ match "x" "a" "a" }}"#, "type of a pattern"), ("{{ not 1 2 }}", "must be 1, not 2"),
        ("{{ .Labels .Env }}", "only a function"), (r#"{{ $_ := set .Labels "a" 1 }}"#, "in a variable"),
    ];
    for (template, words) in cases {
        let warnings = compile(template).unwrap().1;
        assert!(matches!(&warnings[..], [warning] if warning.to_string().contains(words)), "{template}: {warnings:?}");
    }

    let (rules, warnings) =
        compile("{{ .Hash }}{{ $t := . }}{{ with $t.Credential }}{{ .Name }}{{ end }}{{ .Labels.a }}").unwrap();
    assert_eq!(warnings, []);
    assert_eq!(["Labels", "Credential.Name", "Env"].map(|field| rules.read(field)), [true, true, false]);
}

#[test]
fn values_arrive_as_their_types_and_settings_keep_their_references() {
    let item = json!({"count": 3, "blank": "", "null": "null", "odd": "a\"\n", "zone": "${env:A}"});
    let template = r#"
update_every: {{ .Item.count }}
labels: {zone: {{ .Item.zone }}, gone: {{ .Item.blank }} }
username: {{ .Item.blank }}
method: {{ .Item.null }}
password: {{ .Word }}{{ .Item.zone }}
body: '{"a": {{ .Item.odd | toJson }}}'
headers: {__a__: {{ .Item.zone }}, b: '${env:B}'}
"#;
    let job = job(template, Trust::Inert, &item).unwrap();
    assert_eq!((job.common.update_every, &job.common.labels), (Some(3), &[("zone".into(), "${env:A}".into())].into()));
    let want = json!({
        "username": null, "method": "null", "password": "<env:OWN> #\n${env:A}", "body": r#"{"a": "a\"\n"}"#,
        "headers": {"__a__": "${env:A}", "b": "<env:B>"},
    });
    assert_eq!(resolved(&job), want.into());
}

#[test]
fn an_item_can_be_a_job_and_keys_count_in_the_order_of_yaml() {
    let item = json!({"name": "east", "module": "web_3", "headers": {"X": "0123"}, "priority": 2_000_000});
    let whole = job("{{ toYaml .Item }}", Trust::Remote, &item).unwrap();
    assert_eq!((&*whole.module, whole.common.priority), ("web_3", Some(2_000_000)));
    assert_eq!(whole.options, json!({"headers": {"X": "0123"}}).into());
    #[rustfmt::skip]
    let cases = [
        ("name: a\n{{ toYaml .Item }}", "east"), ("{{ toYaml .Item }}name: a", "a"),
        ("name: a\n<<: {{ toJson .Item }}", "a"), ("- {{ toYaml .Item | trim | nindent 2 }}", "east"),
    ];
    for (template, want) in cases {
        assert_eq!(job(template, Trust::Remote, &item).unwrap().name, want, "{template}");
    }
}

#[test]
fn a_target_cannot_be_a_key_or_complete_a_reference_and_no_complaint_quotes_it() {
    let item =
        json!({"a": "MARK", "json": r#"{"MARK": 1}"#, "merge": "<<", "bad": "MARK=", "map": {"MARK": [1]}, "no": ""});
    #[rustfmt::skip]
    let cases = [
        ("{{ .Item.a }}: b",                                         "key of a job"),
        ("'{{ .Item.no }}': b",                                      "key of a job"),
        ("{{ range $k, $v := .Item.map }}{{ $k }}: b{{ end }}",      "key of a job"),
        ("{{ fromJson .Item.json | toYaml }}",                       "key of a job"),
        ("<<: {{ fromJson .Item.json | toJson }}",                   "key of a job"),
        ("headers:\n  {{ .Item.merge }}: {a: b}",                    "merge key"),
        ("{{ .Item.json }}",                                         "must be a job"),
        ("{{ toYaml .Item | lower }}",                               "must be a job"),
        ("a: ${env:{{ .Item.a }}}",                                  "inside `${...}`"),
        ("a: ${file:/a/{{ len .Item.a }}}",                          "inside `${...}`"),
        ("a: *{{ .Item.a }}",                                        "cannot be read"),
        ("a: \"\\{{ .Item.a }}\"",                                   "cannot be read"),
        ("name: {{ .Item.bad }}",                                    "`name`"),
        ("labels: {{ toJson .Item.map }}",                           "`labels`: expected a single value"),
        ("module: {{ .Item.a }}",                                    "unknown module"),
        ("a: &a {{ repeat 99999 .Item.a }}\nb: [*a, *a, *a]",        "too large"),
    ];
    for (template, words) in cases {
        let complaint = job(template, Trust::Remote, &item).unwrap_err();
        assert!(complaint.contains(words) && !complaint.to_uppercase().contains("MARK"), "{template}: {complaint}");
    }
}

#[test]
fn a_trusted_item_has_its_env_and_store_references_and_no_others() {
    #[rustfmt::skip]
    let cases = [
        ("${env:A} ${store:vault:a:b}", "<env:A> <store:vault:a:b> }"),
        ("${file:/a}${cmd:/a}${text:a}${x:a}", "${file:/a}${cmd:/a}${text:a}${x:a} }"),
        ("${cmd:${env:A}}", "${cmd:<env:A>} }"),
        ("${env:A", "${env:A }"),
    ];
    for (text, want) in cases {
        let job = job("body: '{{ .Item }} }'", Trust::References, &json!(text)).unwrap();
        assert_eq!(resolved(&job).get("body").and_then(Node::as_str), Some(want));
    }
}

#[test]
fn only_a_trusted_item_names_a_local_file_or_socket() {
    let files = ["tls_ca", "tls_cert", "tls_key", "bearer_token_file"].map(|key| json!({key: "a"}));
    let urls =
        ["file:///a", " FILE://a", "fi\tle:/a", "unix:/a", "http+unix://a", "/run/a", "a@unix(/a)/", "redis://@/a"];
    let others = [json!({"peers": [{"tls_key": true}]}), json!({"module": "web_3", "proxy_url": "unix:///a"})];
    for item in files.into_iter().chain(urls.map(|url| json!({"url": url}))).chain(others) {
        assert!(job("{{ toYaml .Item }}", Trust::Remote, &item).unwrap_err().contains("trust_references"), "{item}");
        assert!(job("{{ toYaml .Item }}", Trust::References, &item).is_ok(), "{item}");
    }
    for template in ["url: f{{ .Item }}:///a", "url: file:///{{ .Item }}", "tls_ca: /a/{{ .Item }}"] {
        assert!(job(template, Trust::Remote, &json!("ile")).unwrap_err().contains("trust_references"), "{template}");
    }
    let own_files =
        "tls_ca: /a\nurl: http://{{ .Item.a }}/file://\nbody: /{{ .Item.a }}\n{{ omit .Item `a` | toYaml }}";
    assert!(job(own_files, Trust::Remote, &json!({"a": "file", "tls_key": ""})).is_ok());
}

fn stock_jobs(file: &str, fields: Value) -> Vec<String> {
    let (_, text) = STOCK.iter().find(|(name, _)| *name == file).unwrap();
    let file = PipelineFile::parse(file.as_ref(), text.as_bytes()).unwrap();
    let (jobs, complaints) = run(&file.pipeline.unwrap().rules, Trust::Inert, fields);
    assert_eq!((file.warnings, complaints), (vec![], vec![]));
    let option = |job: &Job, key| job.options.get(key).and_then(Node::as_str).unwrap_or_default().to_owned();
    let shown = |job: &Job| {
        assert!(["password", "headers"].iter().all(|key| job.options.get(key).is_none()), "{job:?}");
        let address = ["url", "dsn", "address"].map(|key| option(job, key)).concat();
        [job.full_name(), address, option(job, "expected_prefix")].join(" ")
    };
    jobs.iter().map(shown).collect()
}

fn listener(protocol: &str, comm: &str, port: &str) -> Vec<String> {
    let fields = [("Protocol", protocol), ("Comm", comm), ("Port", port), ("Address", "a")];
    stock_jobs("net_listeners.conf", Value::map(fields))
}

/// The image may be followed by a space and a port.
fn container(image: &str, mode: &str, public: &str) -> Vec<String> {
    let fixed = [("Name", "web"), ("PortProtocol", "tcp"), ("IPAddress", "a"), ("Address", "a")];
    let (image, port) = image.split_once(' ').unwrap_or((image, "80"));
    let varying = [("Image", image), ("PrivatePort", port), ("NetworkMode", mode), ("PublicPortIP", public)];
    stock_jobs("docker.conf", Value::map(fixed.into_iter().chain(varying)))
}

#[test]
fn each_shipped_definition_is_found_by_its_program_its_default_port_or_its_image() {
    #[rustfmt::skip]
    let cases = [
        ("apache",            "apache2",       "80",    "httpd:2.4",                    "http://a/server-status?auto"),
        ("lighttpd",          "lighttpd",      "80",    "mirror/lighttpd",              "http://a/server-status?auto"),
        ("haproxy",           "haproxy",       "8404",  "haproxytech/haproxy-alpine:3", "http://a/metrics"),
        ("squid",             "(squid-1)",     "3128",  "ubuntu/squid@sha256:0",        "http://a"),
        ("nats",              "nats-server",   "8222",  "nats:2",                       "http://a"),
        ("coredns",           "coredns",       "9153",  "coredns/coredns",              "http://a/metrics"),
        ("powerdns",          "pdns_server",   "8081",  "powerdns/pdns-auth-49",        "http://a"),
        ("powerdns_recursor", "pdns_recursor", "8081",  "powerdns/pdns-recursor-51:5",  "http://a"),
        ("dnsdist",           "dnsdist",       "8083",  "powerdns/dnsdist-19",          "http://a"),
        ("memcached",         "memcached",     "11211", "memcached",                    "a"),
        ("beanstalk",         "beanstalkd",    "11300", "mirror/beanstalkd",            "a"),
        ("gearman",           "gearmand",      "4730",  "mirror/gearmand:1",            "a"),
        ("zookeeper",         "java",          "2181",  "confluentinc/cp-zookeeper",    "a"),
    ];
    for (module, comm, port, image, address) in cases {
        let local = format!("{module}_local {address} ");
        let mut found = listener("TCP", comm, port);
        found.retain(|job| !job.starts_with("prometheus_"));
        assert_eq!(found, [local.as_str()]);
        assert!(listener("TCP", "", port).contains(&local), "{module}, whose process is hidden");
        assert_eq!(container(&format!("{image} {port}"), "bridge", ""), [format!("{module}_docker_web {address} ")]);
        assert_eq!([listener("UDP", comm, port), container(&format!("{image} 53"), "bridge", "")], [[""; 0]; 2]);
    }
    assert_eq!(listener("TCP", "memcached", "11212"), ["memcached_local a "]);
    assert_eq!(listener("TCP", "pdns_recursor", "8082"), ["powerdns_recursor_local http://a "]);
    let nothing = [
        listener("TCP", "kilnd", "80"),
        listener("TCP", "", "8080"),
        listener("TCP", "apache2", "443"),
        listener("TCP", "gearmand", "8080"),
        listener("TCP", "java", "3888"),
        listener("TCP", "nats-server", "4222"),
        listener("TCP", "pdns_server", "53"),
        container("apache/kafka 8080", "bridge", ""),
        container("prom/memcached-exporter 11211", "bridge", ""),
    ];
    assert_eq!(nothing.concat(), [""; 0]);
}

#[test]
fn the_stock_pipelines_name_their_jobs_as_netdatas_do() {
    let pages =
        |name| ["stub_status", "basic_status", "nginx_status", "status"].map(|it| format!("{name} http://a/{it} "));
    assert_eq!(listener("TCP", "nginx", "8080"), pages("nginx_local"));
    assert_eq!(listener("TCP", "valkey-server", "7000"), ["redis_local redis://a "]);
    assert_eq!(listener("TCP", "dockerd", "2375"), ["docker_local tcp://a "]);
    assert_eq!(listener("TCP", "mariadbd", "3307"), ["mysql_local netdata@tcp(a)/ "]);
    assert_eq!(listener("TCP", "mysqld", "3306")[0], "mysql_local netdata@unix(/run/mysqld/mysqld.sock)/ ");
    assert_eq!(listener("TCP", "mysqld", "33060"), [""; 0]);
    let socket = |user| {
        format!("postgres_local host=/var/run/postgresql port=5433 user={user} dbname=postgres require_auth=none ")
    };
    let tcp = "postgres_local postgres://netdata@a/postgres?require_auth=none ".to_owned();
    assert_eq!(listener("TCP", "postgres", "5433"), [socket("netdata"), socket("postgres"), tcp]);
    assert_eq!(container("mirror/mariadb:11 3306", "bridge", ""), ["mysql_docker_web netdata@tcp(a)/ "]);
    assert_eq!(
        container("postgres 5432", "bridge", ""),
        ["postgres_docker_web postgres://netdata@a/postgres?require_auth=none "]
    );
    assert_eq!(container("valkey/valkey@sha256:0 6379", "bridge", ""), ["redis_docker_web redis://a "]);
    assert_eq!([container("redis-commander 6379", "bridge", ""), container("redis 1", "bridge", "")], [[""; 0]; 2]);
    assert_eq!(listener("TCP6", "a", "9187"), ["prometheus_postgresql_exporter_local http://a/metrics "]);
    assert_eq!(listener("TCP", "kiln_exporter", "1"), ["prometheus_kiln_exporter_1_local http://a/metrics "]);
    assert_eq!(listener("TCP", "a", "6060"), ["prometheus_crowdsec_local http://a/metrics cs_"]);
    assert_eq!(listener("TCP", "a", "9091"), ["prometheus_pushgateway_local http://a/metrics pushgateway_"]);
    assert_eq!(container("nginx:1", "bridge", "0.0.0.0"), pages("nginx_docker_web"));
    assert_eq!(container("docker.io/library/nginx:latest", "bridge", ""), pages("nginx_docker_web"));
    assert_eq!(container("nginx/nginx-prometheus-exporter", "bridge", ""), [""; 0]);
    let nothing = [
        listener("TCP", "nginx", "443"),
        listener("UDP", "a", "9187"),
        container("nginx", "host", ""),
        container("nginx", "bridge", "::"),
        container("kiln", "bridge", ""),
    ];
    assert_eq!(nothing.concat(), [""; 0]);
}

/// Text made of what means something to YAML, to templates, to references and to stand-ins.
fn hostile() -> impl Strategy<Value = String> {
    #[rustfmt::skip]
    const BITS: &[&str] = &[
        "$", "{", "}", "${", "${env:X}", "${cmd:/bin/x}", "${text:$}{", "env:X", "\n", "\r", "\nusername: x", ": ", " #",
        "- ", "'", "\"", "\\", ", ", "]", "&a ", "*a", "!!binary ", "|", "\n---\n", "null", "~", " ", "\t", "\0", "%s",
        "{{ 1 }}", "\u{feff}", "\u{2028}", "Z0000000000000000_0_", r"\x5f", "0123", "é",
    ];
    let bit =
        prop_oneof![9 => prop::sample::select(BITS).prop_map(String::from), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(bit, 1..7).prop_map(|bits| bits.concat())
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_targets_text_arrives_exactly_and_adds_neither_a_key_nor_a_reference(a in hostile(), b in hostile()) {
        let (quoted, body) = (Json::from(&*a).to_string(), |text: String| json!({"body": text}));
        #[rustfmt::skip]
        let cases = [
            ("body: {{ .A }}",                                    body(a.clone())),
            ("body: \"{{ .A }}\"",                                body(a.clone())),
            ("body: '{{ .A }}' # {{ .B }}",                       body(a.clone())),
            ("body: {{ .A | quote }}",                            body(a.clone())),
            ("body: {{ .A | squote }}",                           body(a.clone())),
            ("body: {{ printf `%q` .A }}",                        body(a.clone())),
            ("body: {{ toYaml .A }}",                             body(a.clone())),
            ("body: {{ .A | b64enc | b64dec | default `x` }}",    body(a.clone())),
            ("body: |-\n{{ .A | indent 2 }}",                     body(a.clone())),
            ("body: >\n  {{ .A }}\n  {{ .B }}\n",                 body(format!("{a} {b}\n"))),
            ("body: |-\n  [{{ toJson .A }}]",                     body(format!("[{quoted}]"))),
            ("- {body: {{ .A }}{{ .B }} }",                       body(format!("{a}{b}"))),
            ("body: {{ `$` }}{{ .A }}{env:X}",                    body(format!("${a}{{env:X}}"))),
            ("body: {{ .A }}${env:OWN}{{ .B }}}",                 body(format!("{a}<env:OWN>{b}}}"))),
            ("body: {{ printf `%s${env:OWN}${%s` .A .B }}",       body(format!("{a}<env:OWN>${{{b}"))),
            ("{{ dict `body` (cat .A .B) | toYaml }}",            body(format!("{a} {b}"))),
            ("a: &a [{{ .A }}]\nb: *a",                           json!({"a": [a], "b": [a]})),
            ("headers:\n  {{ .A }}: {{ .B }}",                    json!({"headers": {&a: b}})),
            ("headers: {{ toJson .Labels }}",                     json!({"headers": {&a: b}})),
            ("headers: {{ toYaml .Labels | nindent 2 }}",         json!({"headers": {&a: b}})),
            ("{{ toYaml .Item }}",                                json!({"body": a, "headers": {&a: [b]}})),
        ];
        let item = Value::item(&json!({"body": a, "headers": {&a: [b]}}).into(), true);
        let fields = [("A", a.as_str().into()), ("B", b.as_str().into()), ("Labels", Value::map([(&a, &*b)])), ("Item", item)];
        let rules: Vec<_> = cases.iter().map(|(template, _)| rule("web", "true", template)).collect();
        for trust in [Trust::Inert, Trust::Remote] {
            let (jobs, complaints) = run(&rules, trust, Value::record(fields.clone()));
            prop_assert_eq!((jobs.len(), complaints), (cases.len(), vec![]));
            for (job, (template, want)) in jobs.iter().zip(&cases) {
                prop_assert_eq!(resolved(job), want.clone().into(), "{}", template);
                prop_assert_eq!((&*job.name, &job.common), ("web", &Default::default()));
            }
        }
    }

    #[test]
    fn whatever_functions_make_of_a_targets_text_is_one_inert_value(
        text in hostile(),
        steps in prop::collection::vec(prop::sample::select(&[
            "upper", "lower", "trim", "title", "nospace", "toString", "trunc 5", "substr 1 9", "trimAll `\"`", "urlquery",
            "replace `X` `Y`", "repeat 2", "printf", "printf `%9s`", "list", "list | first", "cat `a`", "base",
            "splitList `\n` | join `-`", "splitList `` | reverse | join ``", "quote | lower", "toJson | fromJson",
            "toYaml | upper", "regexReplaceAll `a` `a`", "regexFind `(?s).+`", "dict `a` | values | last",
        ][..]), 1..4),
    ) {
        let template = format!("body: x{{{{ .Item | {} | toString }}}}x\nurl: ${{env:OWN}}", steps.join(" | toString | "));
        match job(&template, Trust::Inert, &json!(text)) {
            Ok(job) => {
                let mut live = Vec::new();
                job.options.visit_references(&mut |it| live.push(it.unwrap().referent));
                live.retain(|it| *it != Referent::Text("$".into()));
                prop_assert_eq!(live, [Referent::Env("OWN".into())]);
                let keys: Vec<_> = job.options.as_map().unwrap().iter().map(|it| (it.key(), it.value().as_str().is_some())).collect();
                prop_assert_eq!(keys, [("body", true), ("url", true)]);
            }
            Err(complaint) => prop_assert!(complaint.contains("`printf`"), "{}", complaint),
        }
    }
}

#[test]
fn a_targets_text_stays_inert_in_the_vnode_of_snmp() {
    let machine = Machine { schemas: [("snmp".into(), json!({}))].into(), ..Machine::default() };
    let (rules, _) =
        Rules::compile(&[rule("snmp", "true", "vnode: {hostname: {{ .Name }} }")], &[], Trust::Inert).unwrap();
    let (target, mut jobs) = (Target { id: "t".into(), fields: Value::record([("Name", "${env:A}".into())]) }, vec![]);
    rules.render(&target, &machine, &mut jobs, &mut |error| panic!("{error}"));
    assert_eq!(resolved(&jobs[0]), json!({"vnode": {"hostname": "${env:A}"}}).into());
}

#[test]
fn a_target_has_no_hand_in_a_macro() {
    let make = |option: &str, trust, text: &str| job(&format!("name: a\n{option}"), trust, &json!(text));
    for trust in [Trust::Remote, Trust::Inert] {
        for (option, text) in [
            ("values: [{{ .Item }}]", "$_SERVICEPASSWORD$"),
            ("values: {site: {{ .Item }} }", "a$b$ARG1$"),
            ("values: ['{{ .Item }}$ARG1$']", "$_SERVICEPASSWORD"),
            ("values: ['$_SERVICE{{ .Item }}$']", "PASSWORD"),
            ("values: ['{{ .Item }}${env:EMPTY}ARG1{{ .Item }}']", "$"),
        ] {
            let complaint = make(option, trust, text).unwrap_err();
            assert!(complaint.contains("part of a macro") && !complaint.contains("PASSWORD"), "{option}: {complaint}");
        }
        for (option, text) in [
            ("values: ['$ARG1$:{{ .Item }}:$ARG2$']", "EAST"),
            ("values: [{{ .Item }}]", "pa$$word$5$"),
            ("body: {{ .Item }}", "$ARG1$"),
        ] {
            assert!(make(option, trust, text).is_ok(), "{option}");
        }
    }
    assert!(make("values: [{{ .Item }}]", Trust::References, "$ARG1$").is_ok());
}
