//! The names by which HIP and OpenCL code asks where it is in the grid.

use wavebreak_symbols::lanes::PerLane;
use wavebreak_symbols::location::AddressSpace;
use wavebreak_symbols::types::Type;

use super::{Amdgpu, kernel_address};
use crate::architecture::Builtin;
use crate::backend::Wave;
use crate::expression::{Bound, primitive};
use crate::frame::Frame;

/// One coordinate of something, along an axis.
type Coordinate = fn(&Wave, usize) -> PerLane;

const LOCAL_ID: Coordinate =
    |wave, axis| PerLane::from_dwords(wave.work_items().map(|id| id[axis]));
const GROUP_ID: Coordinate = |wave, axis| PerLane::Uniform(wave.group[axis].into());
const GROUP_SIZE: Coordinate = |wave, axis| PerLane::Uniform(wave.group_size()[axis].into());
const FULL_GROUP_SIZE: Coordinate =
    |wave, axis| PerLane::Uniform(wave.full_group_size[axis].into());
const GRID_SIZE: Coordinate = |wave, axis| PerLane::Uniform(wave.grid[axis].into());
const GROUP_COUNT: Coordinate = |wave, axis| {
    PerLane::Uniform(wave.grid[axis].div_ceil(wave.full_group_size[axis].max(1)).into())
};
/// Without OpenCL's global offset.
const GRID_ID: Coordinate = |wave, axis| {
    let first = u64::from(wave.group[axis]) * u64::from(wave.full_group_size[axis]);
    LOCAL_ID(wave, axis).map(|id| first + id)
};

pub(super) const NAMES: &[&str] = &[
    "threadIdx",
    "blockIdx",
    "blockDim",
    "gridDim",
    "warpSize",
    "get_global_id",
    "get_global_offset",
    "get_local_id",
    "get_group_id",
    "get_global_size",
    "get_local_size",
    "get_enqueued_local_size",
    "get_num_groups",
    "get_work_dim",
];

pub(super) fn named(architecture: &Amdgpu, name: &str) -> Option<Builtin> {
    let along = |coordinate: Coordinate, ty: Type| {
        [0, 1, 2].map(|axis| {
            Bound::computed(ty.clone(), move |frame| Some(coordinate(&placed(frame)?, axis)))
        })
    };
    let triple = |coordinate| {
        let ty = Type::structure("dim3", ["x", "y", "z"].map(|axis| (axis, primitive::unsigned())));
        Builtin::Value(Bound::aggregate(ty, along(coordinate, primitive::unsigned()).into()))
    };
    let function = |coordinate, beyond| Builtin::PerDimension {
        results: along(coordinate, primitive::size()).into(),
        beyond,
    };
    let plus_global_offset = |coordinate: Coordinate| {
        let results = [0, 1, 2].map(|axis| {
            let arguments = architecture.arguments().clone();
            Bound::computed(primitive::size(), move |frame| {
                let wave = placed(frame)?;
                let mut passed = arguments.get(&kernel_address(frame)?).into_iter().flatten();
                let offset = match passed.find(|found| found.kind == "hidden_global_offset_x") {
                    Some(first) => {
                        let start = wave.kernel_arguments.wrapping_add(first.offset);
                        load(frame, start.wrapping_add(8 * axis as u64))?
                    }
                    None => 0,
                };
                Some(coordinate(&wave, axis).map(|id| id.wrapping_add(offset)))
            })
        });
        Builtin::PerDimension { results: results.into(), beyond: 0 }
    };
    Some(match name {
        "threadIdx" => triple(LOCAL_ID),
        "blockIdx" => triple(GROUP_ID),
        "blockDim" => triple(GROUP_SIZE),
        "gridDim" => triple(GROUP_COUNT),
        "warpSize" => Builtin::Value(Bound::computed(primitive::int(), |frame| {
            Some(PerLane::Uniform(frame.thread.wave()?.size.into()))
        })),
        "get_global_id" => plus_global_offset(GRID_ID),
        "get_global_offset" => plus_global_offset(|_, _| PerLane::Uniform(0)),
        "get_local_id" => function(LOCAL_ID, 0),
        "get_group_id" => function(GROUP_ID, 0),
        "get_global_size" => function(GRID_SIZE, 1),
        "get_local_size" => function(GROUP_SIZE, 1),
        "get_enqueued_local_size" => function(FULL_GROUP_SIZE, 1),
        "get_num_groups" => function(GROUP_COUNT, 1),
        "get_work_dim" => Builtin::Function(Bound::computed(primitive::unsigned(), |frame| {
            // The low bits of the packet's second 16-bit field.
            Some(PerLane::Uniform(load(frame, frame.thread.wave()?.packet_address)? >> 16 & 3))
        })),
        _ => return None,
    })
}

fn placed(frame: &Frame) -> Option<Wave> {
    frame.thread.wave().filter(Wave::is_placed)
}

fn load(frame: &Frame, address: u64) -> Option<u64> {
    let mut bytes = [0; 8];
    frame
        .thread
        .read(AddressSpace::DEFAULT, address, 0, &mut bytes)
        .then_some(u64::from_le_bytes(bytes))
}
