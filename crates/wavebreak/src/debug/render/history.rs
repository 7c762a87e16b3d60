//! The GPU's history, and the origins of values.

use wavebreak_debugger::data::{HistoryStatus, Origin, WorkItemWrite, Writer};

use super::{lane_list, triple, value};

pub fn mebibytes(bytes: usize) -> String {
    format!("{} MiB", bytes.div_ceil(1 << 20))
}

pub fn history_status(status: &HistoryStatus) -> String {
    let HistoryStatus { is_on, ref ticks, now, launches, bytes, budget } = *status;
    let budget = mebibytes(budget);
    if !is_on {
        return "The GPU's history is not being recorded.".into();
    } else if ticks.is_empty() {
        return format!("The GPU's history is being recorded, and is empty. It may take {budget}.");
    }
    let (first, last, plural) = (ticks.start, ticks.end, if launches == 1 { "" } else { "es" });
    let place = if now == last { "in the present" } else { "in the past" };
    format!(
        "The GPU's history holds ticks {first} to {last}, with {launches} launch{plural}.\n\
         It takes {} of {budget}.\n\
         You are {place}, at tick {now}.",
        mebibytes(bytes)
    )
}

/// `subject` is the expression as the user wrote it.
pub fn origin(subject: &str, Origin { writer, tick, old, new }: &Origin) -> String {
    let by = |whom: &str| format!("{subject} was last written by {whom}");
    let heading = match writer {
        Writer::WorkItem(write) => by(&work_item(write)),
        Writer::RuntimeKernel { dispatch } => {
            by(&format!("a copy or fill kernel of the runtime (dispatch {dispatch})."))
        }
        Writer::CopyEngine { source: Some(source) } => {
            by(&format!("the GPU's copy engine, in a copy from {source:#x}."))
        }
        Writer::CopyEngine { source: None } => by("the GPU's copy engine, in a fill."),
        Writer::Edit => by("the debugger."),
        Writer::Unrecorded => by("a dispatch or copy that was not recorded."),
        Writer::Host => format!(
            "The history holds no write by the GPU that gave {subject} its value.\n\
             The host can write this memory, and its stores are not recorded."
        ),
        Writer::Nobody => format!("Nothing has ever written {subject}."),
        Writer::BeforeHistory => format!("The last write to {subject} is older than the history."),
    };
    let values = [("Old", old), ("New", new)]
        .map(|(which, shown)| shown.as_ref().map(|it| format!("{which} value = {}", value(it))));
    let way = tick.map(|tick| format!("\"goto origin\" goes there, to tick {tick}."));
    let lines = [Some(heading)].into_iter().chain(values).chain([way]);
    lines.flatten().collect::<Vec<_>>().join("\n")
}

fn work_item(write: &WorkItemWrite) -> String {
    let WorkItemWrite { dispatch, kernel, launch, group, work_item, lanes, code } = write;
    let (kernel, function) = (kernel.as_deref().unwrap_or("??"), code.function.as_deref());
    let together = match lanes.count_ones() {
        1 => String::new(),
        _ => format!(", the last of {}", lane_list(*lanes)),
    };
    let place = match &code.place {
        Some(place) => {
            let text = place.text.as_ref().unwrap_or_else(|why| why);
            format!("at {}:{}\n{}\t{text}", place.file, place.line, place.line)
        }
        None => format!("at {:#x}", code.pc),
    };
    format!(
        "work-item [{}] of work-group ({}){together},\n\
         in launch {launch} of {kernel} (dispatch {dispatch}), in {} {place}",
        triple(*work_item),
        triple(*group),
        function.unwrap_or("??"),
    )
}
