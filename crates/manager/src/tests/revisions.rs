//! A module whose definition changes.

use super::*;

const REVISE: Act = Revise("kiln", 5);

#[test]
#[rustfmt::skip]
fn a_job_of_any_source_is_replaced_as_after_an_edit() {
    let found = [Seeks(Some((User, ""))), Tell("sd:http:web", "enable"), Finds("a", &["n: 1"]), ENABLE, Pass];
    for prologue in [RUNNING, &[USER_FILE, ENABLE, Pass], &[STOCK_FILE, ENABLE, Pass], &found] {
        check(prologue, &[
            ("the incumbent outlasts the probe", &[REVISE, ENABLE],       "create accepted, probe1"),
            ("and makes room for a pass",        &[REVISE, ENABLE, Pass], "create accepted, probe1, retire, install, 200, running"),
            ("another module is no concern",     &[Revise("kiln_a", 5)],  ""),
        ]);
    }
}

#[test]
#[rustfmt::skip]
fn no_job_stays_behind() {
    check(&[ADD, ENABLE, Fail(Permanent)], &[
        ("one that had failed for good",  &[REVISE, ENABLE, Pass],  "create accepted, probe1, install, 200, running"),
    ]);
    check(&[STOCK_FILE, ENABLE, DOWN], &[
        ("a guess that was unlisted",     &[REVISE],                "create accepted"),
    ]);
    check(RUNNING, &[
        ("an update under way",           &[UPDATE, REVISE, Pass],  "probe2, retire, install, 200, running, create accepted"),
        ("options that no longer fit",    &[REVISE, ENABLE, Fail(Invalid)], "create accepted, probe1, retire, 200, failed"),
    ]);
}

#[test]
fn a_callers_job_takes_the_new_interval_unless_it_has_its_own() {
    let interval = |acts: &[Act]| Stage::after(acts).manager.account().jobs[0].alternatives[0].spec.update_every;
    assert_eq!(interval(&[ADD, Revise("kiln", 7)]), 7);
    assert_eq!(interval(&[Ponder, ADD, Revise("kiln", 7), Answer]), 7);
    assert_eq!(interval(&[Tell(KILN, "add east { update_every: 5 }"), Revise("kiln", 7)]), 5);
    let spelt_out = Ask("update { n: 1, update_every: 5 }");
    assert_eq!(interval(&[REVISE, ADD, ENABLE, Pass, spelt_out, Pass, Revise("kiln", 7)]), 5);
}

#[test]
#[rustfmt::skip]
fn a_form_is_kept_until_its_module_changes() {
    const FORM: Act = Tell(KILN, "schema");
    check(&[FORM, Ponder], &[
        ("the driver is not asked again", &[FORM],         "200"),
        ("but it is for a new revision",  &[REVISE, FORM], ""),
    ]);
    check(&[Ponder, FORM, REVISE, Answer, Ponder], &[("a late answer is not of that", &[FORM], "")]);
}
