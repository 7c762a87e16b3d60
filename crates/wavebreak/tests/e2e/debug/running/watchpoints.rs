//! Watchpoints on each kind of memory.

use anyhow::Result;

use super::super::transcript::{EXITED, is_on_software_gpu};
use super::{VARIED, case, case_on};

fn left_scope(number: u32) -> String {
    format!("…Watchpoint {number} deleted because the program has left the block in\n…")
}

fn change(old: i32, new: i32, lane: usize, marker: &str) -> String {
    format!("…\nOld value = {old}\nNew value = {new}\nAccessed by lane {lane} at 0x…:@{marker}.\n…")
}

#[test]
fn global_memory_is_watched_in_every_wave() -> Result<()> {
    for setup in VARIED {
        let (stored, counted) = (change(0, 30, 5, "STORE"), change(0, 60, 6, "COUNT"));
        let stored = format!("…[69,0,0])]{stored}");
        let mut dialogue = vec![
            ("tbreak loops", "…"),
            ("run", "…"),
            ("watch -l out[69]", "Hardware watchpoint 2: -location out[69]"),
            ("watch counter", "Hardware watchpoint 3: counter"),
            ("continue", &stored),
        ];
        if is_on_software_gpu() {
            let read = "…read watchpoint 4: -location out[3]\n\nValue = 30\nAccessed by lane 6 …";
            dialogue.push(("rwatch -l out[3]", "Hardware read watchpoint 4: -location out[3]"));
            dialogue.push(("continue", read));
        }
        dialogue.extend([
            ("continue", &counted[..]),
            ("info watchpoints 3", "…\n3       hw watchpoint  keep y   … counter\n\t…hit 1 time"),
            ("continue", EXITED),
        ]);
        case_on(setup, "loops")?.check(&dialogue)?;
    }
    Ok(())
}

#[test]
fn a_local_variable_is_watched_in_its_lane_until_its_frame_ends() -> Result<()> {
    for setup in VARIED {
        case_on(setup, "loops")?.check(&[
            ("tbreak @TIMES if value == 2 && threadIdx.x == 7", "…"),
            ("run", "…"),
            ("watch result", "Hardware watchpoint 2: result"),
            ("up", "…"),
            ("watch sum if sum > 10", "Hardware watchpoint 3: sum"),
            ("continue", &change(2, 6, 7, "TIMES")),
            ("continue", &format!("{}loops (…", left_scope(2))),
            ("continue", &change(9, 18, 7, "ADD")),
            ("set var sum = 100", ""),
            ("next 2", "…@ADD\t…"),
            ("next", &change(100, 112, 7, "ADD")),
            ("continue", &format!("{}@END\t…", left_scope(3))),
            ("info watchpoints", "No watchpoints."),
            ("continue", EXITED),
        ])?;
    }
    Ok(())
}

#[test]
fn shared_memory_is_watched_in_its_work_group() -> Result<()> {
    for setup in VARIED {
        case_on(setup, "middle")?.check(&[
            ("tbreak gather", "…"),
            ("run", "…"),
            ("set var tile[130] = 0", ""),
            ("awatch tile[130]", "Hardware access (read/write) watchpoint 2: tile[130]"),
            ("continue", &change(0, 131, 2, "FILL")),
            ("continue", &change(131, -1, 2, "LATE")),
            ("continue", "…[125,0,0])]…\nValue = -1\nAccessed by lane … at 0x…:@MIRROR.\n…"),
            ("break printf", "…"),
            ("continue", &left_scope(2)),
        ])?;
    }
    Ok(())
}

#[test]
fn on_the_software_gpu_copies_and_fills_set_off_a_watchpoint_that_the_host_set() -> Result<()> {
    for setup in VARIED {
        let copied =
            |old, new| format!("…Old value = {old}\nNew value = {new}\nAccessed by …copy …");
        case_on(setup, "copies")?.check(&[
            ("break @READY", "…"),
            ("run", "…"),
            ("watch out[5]", "Hardware watchpoint 2: out[5]"),
            ("rwatch -l out[6]", "…"),
            ("continue", &copied(0, 7)),
            ("continue", &copied(7, 9)),
            ("continue", &copied(9, 11)),
            ("continue", "…read watchpoint 3: …\nValue = 11\nAccessed by …copy …"),
            ("continue", &change(11, 12, 5, "TICK")),
            ("delete", ""),
            ("continue", EXITED),
        ])?;
    }
    Ok(())
}

#[test]
fn any_number_of_watchpoints_have_conditions_and_see_atomics() -> Result<()> {
    let many: Vec<_> = (300..340).map(|index| format!("watch -l out[{index}]")).collect();
    let mut dialogue = vec![("tbreak tick", "…"), ("run", "…")];
    dialogue.extend(many.iter().map(|command| (command.as_str(), "Hardware watchpoint …")));
    let (atomic, stored) = ("…Old value = 19\nNew value = 20\n…", change(29, 30, 36, "TICK"));
    dialogue.extend([
        ("watch -l out[200]", "Hardware watchpoint 42: …"),
        ("ignore 42 19", "…"),
        ("watch -l out[100] if step == 30", "Hardware watchpoint 43: …"),
        ("continue", atomic),
        ("disable 42", ""),
        ("continue", &stored),
        ("enable 42", ""),
        ("continue", "…Old value = 29\nNew value = 30\n…atomicAdd…"),
    ]);
    case("launches")?.check(&dialogue)
}

#[test]
fn a_global_variable_is_watched_from_before_the_run_and_in_the_next() -> Result<()> {
    let counted = change(0, 60, 6, "COUNT");
    case("loops")?.check(&[
        ("watch counter", "Hardware watchpoint 1: counter"),
        ("run", &counted),
        ("continue", EXITED),
        ("run", &counted),
    ])
}

#[test]
fn a_register_is_watched_in_one_wave() -> Result<()> {
    case("loops")?.check(&[
        ("tbreak @STORE if id == 70", "…"),
        ("run", "…"),
        ("watch $exec", "Hardware watchpoint 2: $exec"),
        ("condition 2 $exec == 64", ""),
        ("continue", "…\nNew value = 64\n…"),
    ])
}

#[test]
fn what_cannot_be_watched_is_refused() -> Result<()> {
    case("loops")?.check(&[
        ("watch", "Argument required (expression to compute)."),
        ("watch nonsense", "No symbol \"nonsense\" in current context."),
        ("watch 5", "Cannot watch constant value `5'."),
        ("break @STORE", "Breakpoint 1 …"),
        ("run", "…"),
        ("watch threadIdx.x", "Cannot watch constant value `threadIdx.x'."),
        ("rwatch sum + 1", "Expression cannot be implemented with read/access watchpoint."),
        ("watch -l sum + 1", "Attempt to take address of value not located in memory."),
        ("watch out[0]@100000000", "A watched value must have from 1 to 16777216 bytes."),
        ("watch sum if (", "A syntax error in expression, near `'."),
        ("info watchpoints", "No watchpoints."),
    ])
}
