use gleaner_sdk::bench::Bench;
use gleaner_sdk::charts::Origin;
use gleaner_sdk::config::{Decoder, Node, Vnode};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::output::Threshold;
use super::*;
use crate::testing::{Place, skip};

fn config(options: &str) -> Config {
    Decoder::with_defaults(&Config::default()).decode_strict(&Node::from_yaml(options.as_bytes()).unwrap()).unwrap()
}

/// A job whose script is this shell text, and which has taken in its first run.
async fn finished(place: &Place, text: &str, more: &str) -> Bench {
    let options = format!("{{plugin: /bin/sh, args: [-c, {text:?}], timeout: 600, {more}}}");
    let mut job = place.job::<Nagios>(&options).await.unwrap();
    while job.values().is_empty() {
        job.collect().await.unwrap();
    }
    job
}

/// The values that are not 0, but for what the run has cost.
fn shown(job: &Bench) -> Vec<String> {
    let is_cost = |value: &str| ["/duration=", "/total=", "/rss="].iter().any(|name| value.contains(name));
    job.values().into_iter().filter(|value| !value.ends_with("=0") && !is_cost(value)).collect()
}

#[tokio::test]
async fn a_run_gives_its_state_and_its_values_until_the_next() {
    let place = Place::new();
    let mut job = finished(&place, "echo 'slow | RTA=1500ms;1000;2000 sent=7c'; exit 1", "check_name: Far Ping").await;
    let want = [
        "job_execution_state_test/warning=1",
        "job_execution_state_test/retry=1",
        "job_perfdata_threshold_state_test_time_rta/warning=1",
        "job_perfdata_threshold_state_test_time_rta/retry=1",
        "perfdata.far_ping.counter_sent-nagios_job=test/value=7",
        "perfdata.far_ping.job.execution_state-nagios_job=test/retry=1",
        "perfdata.far_ping.job.execution_state-nagios_job=test/warning=1",
        "perfdata.far_ping.time_rta-nagios_job=test/value=1.5",
        "perfdata.far_ping.time_rta_threshold_state-nagios_job=test/warning=1",
    ];
    let is_free = |job: &Bench| job.values().contains(&"job_execution_duration_test/duration=0".to_owned());
    assert_eq!((shown(&job), is_free(&job)), (want.map(String::from).into(), false));
    job.collect().await.unwrap();
    assert_eq!((shown(&job), is_free(&job)), (want.map(String::from).into(), true));
}

#[tokio::test]
async fn a_run_that_gives_no_verdict_is_unknown_and_says_why() {
    let place = Place::new();
    for (text, more, why) in [
        ("echo '|a=1'; exit 4", "", "has failed (exit status: 4)"),
        ("kill -9 $$", "", "has failed (signal: 9"),
        ("exec yes", "", "gives more than 1 MiB"),
        ("true", "working_directory: /dev/null", "cannot be started"),
    ] {
        let job = finished(&place, text, &format!("max_check_attempts: 1, {more}")).await;
        let want = ["job_execution_state_test/unknown=1", "perfdata.sh.job.execution_state-nagios_job=test/unknown=1"];
        assert_eq!(shown(&job), want);
        assert!(job.notes().iter().any(|note| note.contains(why)), "{:?}", job.notes());
    }
}

#[tokio::test]
async fn a_run_that_outlives_its_timeout_is_reported_and_confirmed_without_its_end() {
    let options = "{plugin: /bin/sleep, args: ['600'], timeout: 600, max_check_attempts: 2}";
    let place = Place::new();
    let mut job = place.job::<Nagios>(options).await.unwrap();
    // Only the collector's clock moves, so to it the script seems to have survived being killed.
    for (seconds, want) in [(500, ""), (200, "timeout=1 retry=1"), (10, "timeout=1 retry=1"), (60, "timeout=1")] {
        skip(seconds).await;
        job.collect().await.unwrap();
        let values = shown(&job);
        let states = values.iter().filter_map(|value| value.strip_prefix("job_execution_state_test/"));
        assert_eq!(Vec::from_iter(states).join(" "), want);
    }
    assert!(matches!(job.notes()[..], [note] if note.contains("cannot be ended")));
}

#[tokio::test]
async fn until_its_first_run_ends_a_job_says_that_it_waits() {
    let (place, config) = (Place::new(), config("{plugin: /bin/sleep, args: ['600'], timeout: 600}"));
    let mut out = Samples::new(Origin::new(Nagios::NAME, "test"));
    let mut job = Nagios::new(config, &place.env, &mut out).await.unwrap();
    job.collect(&mut out).await.unwrap();
    assert_eq!((out.is_waiting(), out.notes().count(), out.render(&mut Vec::new(), None)), (true, 0, 0));
}

#[tokio::test]
async fn an_interpreter_and_a_macro_of_a_host_are_noted() {
    let job = finished(&Place::new(), "true '$ARG1$'", "arg_values: [$HOSTADDRESS$]").await;
    assert!(matches!(job.notes()[..], [one, two] if one.contains("interpreter") && two.contains("describes a host")));
}

#[tokio::test]
async fn outside_its_period_a_job_is_paused() {
    let never = "check_period: once, time_periods: [{name: once, rules: [{ranges: ['00:00-00:00']}]}]";
    assert_eq!(shown(&finished(&Place::new(), "exit 2", never).await)[0], "job_execution_state_test/paused=1");
}

#[tokio::test]
async fn a_job_that_cannot_run_does_not_start() {
    let (place, many) = (Place::new(), format!("plugin: /bin/true, arg_values: {:?}", ["a"; 33]));
    for (options, why, is_invalid) in [
        ("plugin: true", "absolute path", true),
        (&many, "at most 32", true),
        ("plugin: /bin/true, environment: {'A=B': c}", "has a `=`", true),
        ("plugin: /bin/true, check_period: nights", "none called `nights`", true),
        ("plugin: /dev/null", "`plugin` is not run, as /dev", false),
    ] {
        let error = place.job::<Nagios>(&format!("{{{options}}}")).await.err().unwrap();
        assert!(error.to_string().contains(why) && error.is_invalid_config() == is_invalid, "{error}");
    }
}

#[test]
fn a_problem_is_retried_until_it_is_confirmed_or_gone() {
    use Verdict::*;
    let (began, tick) = (Instant::now(), Duration::from_secs(10));
    let mut state = State::new(&config("{check_interval: 100, retry_interval: 20}"), tick, began);
    // Each collection comes a moment early, and there is none for a long while.
    let seconds = (0..=50).chain(200..300).map(|number| number * 10);
    let mut ticks = seconds.map(|second| began + Duration::from_secs(second) - Duration::from_millis(second.min(3)));
    #[rustfmt::skip]
    let runs = [
        (0, 1, Ok, false), (10, 1, Warning, true), (12, 2, Ok, false),
        (22, 1, Timeout, true), (24, 2, Critical, true), (26, 3, Critical, false), (36, 3, Warning, false),
        (46, 3, Ok, false), (200, 1, Ok, false), (210, 1, Ok, false),
    ];
    for (number, attempt, verdict, is_soft) in runs {
        let now = ticks.find(|&now| state.is_due(now)).unwrap();
        assert_eq!((now - began).div_duration_f64(tick).round() as u32, number);
        assert_eq!(state.attempt(), attempt, "{number}");
        state.start(now);
        state.end(verdict);
        assert_eq!(state.is_soft(), is_soft, "{number}");
    }
}

#[test]
fn macros_are_replaced_within_an_argument_and_in_each_other() {
    let config = config(
        r#"{plugin: /a, arg_values: ["x; y", "<$ARG1$$_SERVICESITE$>", "$ARG3$"], custom_vars: {site: east},
            args: ["$ARG2$", "$ARG3$", "$ARG4$ $$ $JOB$ $", "$SERVICESTATE$ $SERVICEATTEMPT$/$MAXSERVICEATTEMPTS$"],
            environment: {A: "$LONGDATETIME$ $TIMET$", PATH: ""}}"#,
    );
    let now = Timestamp::from_second(86_400).unwrap().to_zoned_datetime(machine::zone(Some("CET-1".into()), None));
    let state = State::new(&config, Duration::ZERO, Instant::now());
    let script = Macros::new(&config, "kiln", None, &state, &now)
        .script(&config, &[("PATH".into(), "/b".into())])
        .unwrap()
        .script;
    assert_eq!(script.arguments, ["<x; yeast>", "$ARG3$", "$ARG4$ $$ kiln $", "UNKNOWN 1/3"]);
    let variable = |name| script.environment.iter().rfind(|it| it.0 == name).map(|it| &*it.1).unwrap();
    let want = ["Fri, 02 Jan 1970 01:00:00 CET 86400", "/b", "x; y", "east"];
    assert_eq!(["A", "PATH", "NAGIOS_ARG1", "NAGIOS__SERVICESITE"].map(variable), want);
}

#[test]
fn a_vnode_gives_the_macros_of_a_host() {
    let config = config(
        "{args: [$HOSTNAME$, $HOSTADDRESS$, $_HOSTRACK$, $_HOSTLABEL_BAY$, $HOSTALIAS$, $_HOSTADDRESS$, $_HOSTBAY$]}",
    );
    let (state, now) = (State::new(&config, Duration::ZERO, Instant::now()), jiff::ZonedDateTime::default());
    for (alias, shown) in [("Old kiln", "Old kiln"), ("", "$HOSTALIAS$")] {
        let labels = [("_address", "::1"), ("_alias", alias), ("_rack", "7"), ("bay", "east")];
        let labels = labels.map(|(key, value)| (key.to_owned(), value.to_owned())).into();
        let vnode = Vnode { name: "kiln".into(), hostname: "kiln.lan".into(), guid: String::new(), labels, peer: None };
        let script = Macros::new(&config, "job", Some(&vnode), &state, &now).script(&config, &[]).unwrap().script;
        assert_eq!(script.arguments, ["kiln", "::1", "7", "east", shown, "$_HOSTADDRESS$", "$_HOSTBAY$"]);
        assert!(script.environment.contains(&("NAGIOS__HOSTLABEL_BAY".into(), "east".into())));
    }
}

#[test]
fn macros_that_multiply_meet_a_limit() {
    let doubling = Vec::from_iter((2..34).map(|next| format!("$ARG{next}$$ARG{next}$")));
    let config = config(&format!("{{args: [$ARG1$], arg_values: {doubling:?}}}"));
    let (state, now) = (State::new(&config, Duration::ZERO, Instant::now()), jiff::ZonedDateTime::default());
    assert!(Macros::new(&config, "kiln", None, &state, &now).script(&config, &[]).is_err());
}

#[test]
fn the_name_of_a_job_holds_no_macro() {
    let config = config("{args: [$JOB$, $SERVICEDESC$], custom_vars: {password: glaze}}");
    let (state, now) = (State::new(&config, Duration::ZERO, Instant::now()), jiff::ZonedDateTime::default());
    let script = Macros::new(&config, "$_SERVICEPASSWORD$", None, &state, &now).script(&config, &[]).unwrap().script;
    assert_eq!(script.arguments, ["$_SERVICEPASSWORD$"; 2]);
}

#[test]
fn periods_and_their_exclusions_meet_a_limit() {
    let refusal = |periods: usize, exclusions: usize| {
        let rest = format!("rules: [{{ranges: ['00:00-01:00']}}], exclude: {:?}", vec!["24x7"; exclusions]);
        let periods: String = (0..periods).map(|n| format!("- {{name: p{n}, {rest}}}\n")).collect();
        Period::named("p0", &config(&format!("time_periods:\n{periods}")).time_periods).err()
    };
    assert_eq!([refusal(256, 1), refusal(1, 255)], [None, None]);
    assert!([refusal(257, 1), refusal(1, 256)].iter().all(|it| it.as_ref().unwrap().contains("256 periods")));
}

#[test]
fn a_period_is_its_rules_less_its_exclusions() {
    let config = config(
        "time_periods:
        - {name: work, rules: [{days: [Monday, tuesday], ranges: ['09:00-12:00', '23:30-24:00']}], exclude: [off]}
        - name: off
          exclude: [work]
          rules:
          - {type: nth_weekday, weekday: tuesday, nth: 2, ranges: ['00:00-24:00']}
          - {type: date, dates: [2027-01-18], ranges: ['10:00-11:00']}",
    );
    let period = Period::named("work", &config.time_periods).unwrap();
    let covers = |(day, hour, minute)| period.covers(jiff::civil::date(2027, 1, day).at(hour, minute, 0, 0));
    assert_eq!([(4, 9, 0), (4, 11, 59), (5, 23, 59), (18, 9, 59), (19, 10, 0)].map(covers), [true; 5]);
    assert_eq!([(4, 8, 59), (4, 12, 0), (6, 10, 0), (12, 10, 0), (18, 10, 0)].map(covers), [false; 5]);
}

#[test]
fn a_mistake_in_any_period_is_named() {
    let day = "ranges: ['00:00-24:00']";
    for (rest, why) in [
        ("rules: []".to_owned(), "no `rules`"),
        ("rules: [{ranges: ['22:00-06:00']}]".to_owned(), "midnight"),
        ("rules: [{ranges: ['00:00-24:01']}]".to_owned(), "`ranges`"),
        (format!("rules: [{{{day}, days: [mon]}}]"), "`days`"),
        (format!("rules: [{{{day}, type: nth_weekday, weekday: monday, nth: 6}}]"), "`nth`"),
        (format!("rules: [{{{day}, type: date, dates: [2027-02-30]}}]"), "`dates`"),
        (format!("rules: [{{{day}, type: monthly}}]"), "`type`"),
        (format!("rules: [{{{day}}}], exclude: [b]"), "none called `b`"),
        (format!("rules: [{{{day}}}]}}, {{name: a"), "`name` of its own"),
    ] {
        let periods = config(&format!("time_periods: [{{name: a, {rest}}}]")).time_periods;
        assert!(Period::named("24x7", &periods).err().unwrap().contains(why), "{rest}");
    }
}

fn read(output: &str) -> String {
    let Readings { kept, faulty, .. } = Readings::from_output(output);
    let kept = kept.iter().map(|reading| format!("{}={}", reading.name, reading.value));
    Vec::from_iter(kept.chain(faulty.map(|(count, first)| format!("{count} like {first}")))).join(" ")
}

#[test]
fn performance_data_is_named_and_brought_to_its_base_unit() {
    #[rustfmt::skip]
    let cases = [
        ("OK a=1",                                  ""),
        ("OK|a=5ms b=2µs c=3% d=4c",                "time_a=0.005 time_b=0.000002 percent_c=3 counter_d=4"),
        ("|a=2KB b=2Mb c=2MiB",                     "bytes_a=2000 bits_b=2000000 generic_c=2"),
        ("|a=2Gbit/s b=2kBps",                      "bits_a=2000000000 bytes_b=2000"),
        ("|a=-1e3 b=0,5s c=7events, d=U",           "generic_a=-1000 time_b=0.5 generic_c=7"),
        ("|'Disk C: =''s'=1 \"it's\"=2 /var/log=3", "generic__var_log=3 generic_disk_c_s=1 generic_it_s=2"),
        ("|a=1,b=2 c=1;2;3,d=4 e=f=5",              "generic_a=1 generic_c=1 3 like b=2"),
        ("|it's=1 b=2 c=3",                         "generic_b=2 generic_c=3 generic_its=1"),
        ("|'a b=1;2' 'c=2 d=3",                     "generic_a_b=1 generic_c=2 generic_d=3"),
        ("|/=1B",                                   "bytes_id_42099b4af021=1"),
        ("|a_b=1 a.b=2",                            "generic_a_b=2 generic_a_b_eb2980a5a244=1"),
        ("|a=1 a=2 b=x =3 c=1e999 d",               "generic_a=1 4 like a"),
        ("\nOK|a=1\r\nb=2\ntext|c=3\nd=4\ne=5|f=6", "generic_a=1 generic_c=3 generic_d=4 generic_f=6"),
    ];
    for (output, want) in cases {
        assert_eq!(read(output), want, "{output}");
    }
}

#[test]
fn of_too_many_items_the_first_by_name_are_kept() {
    let items = Vec::from_iter((100..200).rev().map(|number| format!("n{number}=1"))).join(" ");
    let Readings { kept, surplus, .. } = Readings::from_output(&format!("|{items}"));
    assert_eq!((kept.len(), &*kept[63].name, surplus), (64, "generic_n163", 36));
}

#[test]
fn a_threshold_is_breached_outside_its_range_or_with_an_at_sign_inside() {
    let values = [-1.0, 0.0, 10.0, 15.0, 20.0, 21.0];
    for (text, want) in [
        ("10", "x..xxx"),
        ("10:", "xx...."),
        ("~:10", "...xxx"),
        (":20", "x....x"),
        ("10:20", "xx...x"),
        ("@10:20", "..xxx."),
    ] {
        let threshold = Threshold::read(text, "").unwrap();
        assert_eq!(String::from_iter(values.map(|it| if threshold.is_breached_by(it) { 'x' } else { '.' })), want);
    }
    assert_eq!(["", "@", "U", "nan", "1:x"].map(|text| Threshold::read(text, "")), [None; 5]);
    let standings = Readings::from_output("|a=5;;;0;9 b=5;6;7 c=5;4;7 d=5;3;4 e=5;;4 f=5c;1;2").kept;
    let want = ["no_threshold", "ok", "warning", "critical", "critical", ""];
    assert_eq!(Vec::from_iter(standings.iter().map(|it| it.standing.unwrap_or_default())), want);
}

#[test]
fn a_threshold_may_have_the_unit_of_its_value_and_one_that_cannot_be_read_is_reported() {
    for (item, standing, is_faulty) in [
        ("load=95.5;80.5;90.5,", "critical", false),
        ("pct=95%;80%;90%", "critical", false),
        ("rta=15ms;@10ms:20ms;~:30ms", "warning", false),
        ("a=5;U;", "no_threshold", false),
        ("rta=15ms;10;1s", "warning", true),
    ] {
        let Readings { kept, faulty, .. } = Readings::from_output(&format!("|{item}"));
        assert_eq!((kept[0].standing, faulty), (Some(standing), is_faulty.then(|| (1, item.to_owned()))), "{item}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_output_gives_plain_names_that_differ(
        output in "\\|([aAİ._'\" |\n]{0,3}=[0-9]?[-,.eEµsbB;:@~]{0,3} ){0,12}",
    ) {
        let names = Vec::from_iter(Readings::from_output(&output).kept.into_iter().map(|reading| reading.name));
        for (position, name) in names.iter().enumerate() {
            prop_assert!(name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')));
            prop_assert!(!names[..position].contains(name));
        }
    }
}
