//! Undoing the Burrows-Wheeler transform.
//!
//! Each position names the next, all over a table that is larger than the cache. The chain is therefore cut into
//! stretches, many of which are followed at once so that their waits overlap, and the stretches are then put in order.

use std::ops::Range;

const LANES: usize = 16;
/// Every so many positions one starts a stretch.
const SPACING: usize = 256;

#[derive(Clone, Default)]
struct Stretch {
    lane: usize,
    steps: Range<usize>,
    next: usize,
}

/// `origin` is a position in `sorted`, which has fewer than 2²⁴.
pub(super) fn unsort(sorted: &[u8], origin: usize) -> Vec<u8> {
    let (steps, stretches) = follow(&links(sorted), origin % SPACING);
    let (mut bytes, mut stretch) = (Vec::with_capacity(sorted.len()), &stretches[origin / SPACING]);
    // Content that repeats itself has a short chain, which is gone round several times.
    while bytes.len() < sorted.len() {
        bytes.extend(steps[stretch.steps.clone()].iter().map(|step| step[stretch.lane]));
        stretch = &stretches[stretch.next];
    }
    bytes.truncate(sorted.len());
    bytes
}

/// For each position, the next one above its byte. Each is named once, so every chain returns to its start.
fn links(sorted: &[u8]) -> Vec<u32> {
    let mut starts = [0_u32; 256];
    sorted.iter().for_each(|&byte| starts[usize::from(byte)] += 1);
    starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    let mut links = vec![0; sorted.len()];
    for (position, &byte) in (0..).zip(sorted) {
        links[starts[usize::from(byte)] as usize] = position << 8 | u32::from(byte);
        starts[usize::from(byte)] += 1;
    }
    links
}

/// The byte that each lane met at each step, and the stretches that start at `first` and every [`SPACING`] after it.
fn follow(links: &[u32], first: usize) -> (Vec<[u8; LANES]>, Vec<Stretch>) {
    let mut waiting = (first..links.len()).step_by(SPACING);
    let (mut stretches, mut unfinished) = (vec![Stretch::default(); waiting.len()], waiting.len());
    let mut steps = Vec::with_capacity(links.len() / LANES + 16 * SPACING);
    // Where each lane's stretch began, and at which step. A lane with none wanders on, and nobody reads its bytes.
    let mut begun: [_; LANES] = std::array::from_fn(|_| waiting.next().map(|start| (start, 0)));
    let mut positions = begun.map(|begun| begun.map_or(first, |(start, _)| start));
    while unfinished > 0 {
        let (mut step, step_count) = ([0; LANES], steps.len() + 1);
        for lane in 0..LANES {
            let link = links[positions[lane]];
            (step[lane], positions[lane]) = (link as u8, (link >> 8) as usize);
            if positions[lane] % SPACING == first
                && let Some((start, since)) = begun[lane]
            {
                stretches[start / SPACING] =
                    Stretch { lane, steps: since..step_count, next: positions[lane] / SPACING };
                unfinished -= 1;
                let next = waiting.next();
                (begun[lane], positions[lane]) = (next.map(|start| (start, step_count)), next.unwrap_or(first));
            }
        }
        steps.push(step);
    }
    (steps, stretches)
}
