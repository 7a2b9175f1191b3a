//! Which steps wait for which. It never holds a cycle.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

pub(super) struct Graph<R> {
    /// For each step, those that it waits for, and why.
    waits: Vec<BTreeMap<usize, R>>,
    /// For each step, a bit for each that comes before it, directly or not.
    earlier: Vec<Vec<u64>>,
}

impl<R> Graph<R> {
    pub(super) fn new(steps: usize) -> Self {
        Self { waits: (0..steps).map(|_| BTreeMap::new()).collect(), earlier: vec![vec![0; steps.div_ceil(64)]; steps] }
    }

    pub(super) fn is_before(&self, first: usize, second: usize) -> bool {
        self.earlier[second][first / 64] >> (first % 64) & 1 == 1
    }

    /// Has `second` wait for `first`. Does nothing, and gives false, if that would close a cycle.
    pub(super) fn add(&mut self, first: usize, second: usize, reason: R) -> bool {
        if first == second || self.is_before(second, first) {
            return false;
        }
        self.waits[second].entry(first).or_insert(reason);
        if !self.is_before(first, second) {
            let mut gained = self.earlier[first].clone();
            gained[first / 64] |= 1 << (first % 64);
            for step in 0..self.earlier.len() {
                if step == second || self.is_before(second, step) {
                    self.earlier[step].iter_mut().zip(&gained).for_each(|(bits, more)| *bits |= more);
                }
            }
        }
        true
    }

    /// The waits that lead from `last` back to `first`: each as the step that waits, the other, and the reason.
    pub(super) fn path(&self, first: usize, mut last: usize) -> Vec<(usize, usize, &R)> {
        let mut path = Vec::new();
        while let Some((&next, reason)) = self.waits[last]
            .get_key_value(&first)
            .or_else(|| self.waits[last].iter().find(|(it, _)| self.is_before(first, **it)))
        {
            path.push((last, next, reason));
            last = next;
        }
        path
    }

    pub(super) fn waits_of(&self, step: usize) -> impl Iterator<Item = usize> {
        self.waits[step].keys().copied()
    }

    /// Of the steps that could come next, the first in the file does.
    pub(super) fn order(&self) -> Vec<usize> {
        let mut left: Vec<_> = self.waits.iter().map(BTreeMap::len).collect();
        let mut followers = vec![Vec::new(); left.len()];
        for step in 0..left.len() {
            self.waits_of(step).for_each(|first| followers[first].push(step));
        }
        let mut ready: BinaryHeap<_> = (0..left.len()).filter(|step| left[*step] == 0).map(Reverse).collect();
        let mut order = Vec::new();
        while let Some(Reverse(step)) = ready.pop() {
            order.push(step);
            for &follower in &followers[step] {
                left[follower] -= 1;
                ready.extend((left[follower] == 0).then_some(Reverse(follower)));
            }
        }
        order
    }
}
