//! From a save to the arrival of the drawn verdict at an open page of `workbook web`.

use std::{cell::RefCell, time::Instant};

use crate::{Exercise, ROUNDS, edit, new_learner, row, support::web::Served};

pub fn save_to_page() {
    // Apart, since the page would check the other side's edits too.
    let (with_page, with_terminal) = (new_learner(), new_learner());
    let web = Served::start(&with_page);
    for id in ["first-reply", "cart"] {
        let [ours, theirs] = [&with_page, &with_terminal].map(|user| Exercise::of(user, id));
        let updates = RefCell::new(web.open(id));
        updates.borrow_mut().next();
        let save = || {
            let start = Instant::now();
            edit(&ours.path, &ours.solution);
            assert!(updates.borrow_mut().panel().contains("✓ Passed"));
            start.elapsed()
        };
        let work = format!("Save `{id}`, until `web` has updated the page");
        row(&work, "Edit, then `check`", 1.25, ROUNDS, &save, &|| {
            theirs.edit_and_check()
        });
    }
}
