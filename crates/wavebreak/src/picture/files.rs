//! Arrays as the files of other programs.

use std::borrow::Cow;

use wavebreak_debugger::data::{NumberArray, NumberKind};

use super::{HeatMap, dots_of, reduction, rows_and_columns};

/// In pixels. A smaller picture is enlarged up to the first, and a larger reduced to the second.
const LEAST_SIDE: usize = 512;
const MAX_SIDE: usize = 4096;
/// The height of the strip that a vector makes.
const STRIP: usize = 32;

/// The picture, and what a dot of it stands for if the array had to be reduced.
pub fn png(
    array: &NumberArray,
    map: &HeatMap,
) -> Result<(Vec<u8>, Option<String>), png::EncodingError> {
    let dots =
        dots_of(array, map.scale, rows_and_columns(array).map(|side| side.div_ceil(MAX_SIDE)));
    let across = (LEAST_SIDE / dots.width.max(dots.height())).max(1);
    let down = if map.is_vector { STRIP } else { across };
    let mut pixels = Vec::new();
    for row in dots.all.chunks(dots.width) {
        let colours = row.iter().flat_map(|dot| std::iter::repeat_n(dot.shade().rgb(), across));
        pixels.extend(colours.flatten().collect::<Vec<_>>().repeat(down));
    }
    let mut file = Vec::new();
    let (width, height) = (dots.width * across, dots.height() * down);
    let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.add_itxt_chunk("Title".into(), map.heading())?;
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok((file, reduction(dots.block)))
}

/// The header and the data of NumPy's format, version 1.0.
pub fn npy(array: &NumberArray) -> (Vec<u8>, Cow<'_, [u8]>) {
    const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
    const ALIGNMENT: usize = 64;
    let own = |letter| (letter, array.element_size(), Cow::from(&array.bytes));
    let (letter, size, data) = match array.kind() {
        NumberKind::Boolean => own('b'),
        NumberKind::Signed => own('i'),
        NumberKind::Unsigned => own('u'),
        NumberKind::Float => own('f'),
        // NumPy lacks it, and it is the upper half of a float.
        NumberKind::BrainFloat => {
            ('f', 4, array.bytes.chunks(2).flat_map(|half| [0, 0, half[0], half[1]]).collect())
        }
    };
    let shape: String = array.shape.iter().map(|length| format!("{length}, ")).collect();
    let fields =
        format!("{{'descr': '<{letter}{size}', 'fortran_order': False, 'shape': ({shape})}}");
    let start = MAGIC.len() + size_of::<u16>();
    let length = (start + fields.len() + 1).next_multiple_of(ALIGNMENT) - start;
    let text = format!("{fields:0$}\n", length - 1);
    ([MAGIC, &(length as u16).to_le_bytes(), text.as_bytes()].concat(), data)
}
