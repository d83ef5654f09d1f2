//! Dependency trees by arc-hybrid transitions, learned with a dynamic oracle (Goldberg and Nivre 2013).
//! The root is the place after the last word.

use super::perceptron::templates;
use crate::extract::Form;

pub const MOVES: usize = 3;
const SHIFT: usize = 0;
const LEFT: usize = 1;
const NONE: usize = usize::MAX;

/// A word's outermost two children on one side, and their number.
#[derive(Clone, Copy)]
struct Side([usize; 2], u8);

pub struct State<'a> {
    words: &'a [Form],
    tags: &'a [u8],
    stack: Vec<usize>,
    next: usize,
    children: Vec<[Side; 2]>,
    pub heads: Vec<usize>,
}

impl<'a> State<'a> {
    pub fn new(words: &'a [Form], tags: &'a [u8]) -> Self {
        let children = vec![[Side([NONE; 2], 0); 2]; words.len() + 1];
        Self { words, tags, stack: Vec::new(), next: 0, children, heads: vec![words.len(); words.len()] }
    }

    /// The moves that can be made. There are none once the tree is whole.
    pub fn moves(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        let (depth, is_at_root) = (self.stack.len(), self.next == self.words.len());
        let possible = [!is_at_root, depth == 1 || depth > 1 && !is_at_root, depth > 1];
        (0..MOVES).filter(move |&action| possible[action])
    }

    pub fn apply(&mut self, action: usize) {
        if action == SHIFT {
            self.stack.push(self.next);
            self.next += 1;
        } else if let Some(child) = self.stack.pop() {
            let head = if action == LEFT { self.next } else { self.top(0) };
            let Side(outermost, count) = &mut self.children[head][action - LEFT];
            (*outermost, *count, self.heads[child]) = ([child, outermost[0]], 4.min(*count + 1), head);
        }
    }

    /// How many of the true tree's arcs a move would put out of reach.
    pub fn cost(&self, action: usize, gold: &[usize]) -> usize {
        if action == SHIFT {
            let below_top = &self.stack[..self.stack.len().saturating_sub(1)];
            return self.stack.iter().filter(|&&word| gold[word] == self.next).count()
                + usize::from(below_top.contains(&gold[self.next]));
        }
        let (top, head) = (self.top(0), gold[self.top(0)]);
        let loses_head = if action == LEFT { head > self.next || head == self.top(1) } else { head >= self.next };
        gold[self.next..].iter().filter(|&&head| head == top).count() + usize::from(loses_head)
    }

    fn top(&self, depth: usize) -> usize {
        self.stack.len().checked_sub(depth + 1).map_or(NONE, |at| self.stack[at])
    }

    /// `s` is the stack from its top and `n` the words to come; `w` is a word, `t` a tag, `l` and `r` outermost children.
    pub fn features(&self) -> [u64; 58] {
        let word = |at: usize| self.words.get(at).map_or(0, |word| word.key);
        let tag = |at: usize| self.tags.get(at).map_or(0xff, |&tag| u64::from(tag));
        let sides = |at: usize| self.children.get(at).copied().unwrap_or([Side([NONE; 2], 0); 2]);
        let (s0, s1, s2, n0) = (self.top(0), self.top(1), self.top(2), self.next);
        let ([s0l, s0r], [s1l, s1r], [n0l, _]) = (sides(s0), sides(s1), sides(n0));
        let [s0w, s1w, n0w, n1w] = [s0, s1, n0, n0 + 1].map(word);
        let [s0t, s1t, s2t, n0t, n1t, n2t] = [s0, s1, s2, n0, n0 + 1, n0 + 2].map(tag);
        // Tags are bytes, so several make one value.
        let pack = |tags: &[u64]| tags.iter().fold(0, |packed, tag| packed << 8 | tag);
        let outer = |Side([first, second], _): Side| pack(&[tag(first), tag(second)]);
        let span = |from: usize, to: usize| u64::from(to.wrapping_sub(from).min(32).saturating_pow(2).max(1).ilog2());
        let (gap, gap_below) = (span(s0, n0), span(s1, s0));
        let (ahead, below, three) = (pack(&[s0t, n0t]), pack(&[s1t, s0t]), pack(&[s1t, s0t, n0t]));
        let ending = |at: usize| self.words.get(at).map_or(0, |word| word.suffix(3));
        templates![
            [s0w, s0t],
            [s1w, s1t],
            [n0w, n0t],
            [n1w, n1t],
            [ahead],
            [below],
            [three],
            [s0w, n0w],
            [s0w, n0t],
            [n0w, s0t],
            [s0w, s1w],
            [s0w, below],
            [s1w, below],
            [s1w, n0w],
            [s0w, three],
            [s1w, three],
            [n0w, three],
            [n0w, n1w],
            [n1w, ahead],
            [n0w, pack(&[s0t, n1t])],
            [pack(&[ahead, n1t])],
            [pack(&[ahead, n1t, n2t])],
            [pack(&[three, n1t])],
            [pack(&[three, s2t])],
            [pack(&[ahead, n1t, n2t, tag(n0 + 3)])],
            [pack(&[below, s2t, tag(self.top(3))])],
            [word(s2), below],
            [word(s2), s0w],
            [word(n0 + 2), ahead],
            [pack(&[ahead, tag(s0l.0[0])])],
            [pack(&[ahead, tag(s0r.0[0])])],
            [pack(&[ahead, tag(n0l.0[0])])],
            [pack(&[below, tag(s0l.0[0])])],
            [pack(&[below, tag(s0r.0[0])])],
            [pack(&[three, tag(s1l.0[0])])],
            [pack(&[three, tag(s1r.0[0])])],
            [pack(&[ahead, 0, 0]) | outer(s0l)],
            [pack(&[ahead, 0, 0]) | outer(s0r)],
            [pack(&[ahead, 0, 0]) | outer(n0l)],
            [pack(&[below, 0, 0]) | outer(s1r)],
            [word(s0l.0[0]), ahead],
            [word(s0r.0[0]), ahead],
            [word(n0l.0[0]), ahead],
            [word(s1r.0[0]), below],
            [word(s1l.0[0]), below],
            [word(s0r.0[0]), s0w, s1t],
            [word(s1r.0[0]), s0w],
            [pack(&[ahead, gap])],
            [pack(&[three, gap_below])],
            [s0w, gap],
            [n0w, pack(&[s0t, gap])],
            [pack(&[ahead, s0l.1.into(), s0r.1.into(), n0l.1.into()])],
            [s1w, pack(&[s0t, s1r.1.into()])],
            [pack(&[below, tag(s0.wrapping_sub(1)), tag(s0.wrapping_add(1))])],
            [pack(&[ahead, tag(n0.wrapping_sub(1)), tag(s1.wrapping_add(1))])],
            [ending(s0), ending(s1)],
            [ending(s0), ending(n0)],
            [ending(s1), n0w, s0t],
        ]
    }
}

/// The features that name a word's function, once its head is known.
pub fn function_features(words: &[Form], tags: &[u8], heads: &[usize], at: usize) -> [u64; 12] {
    let word = |at: usize| words.get(at).map_or(0, |word| word.key);
    let tag = |at: usize| tags.get(at).map_or(0xff, |&tag| u64::from(tag));
    let head = heads[at];
    let arc = tag(at) << 16 | tag(head) << 8 | u64::from(head > at);
    let inward = if head > at { head - 1 } else { at - 1 };
    templates![
        [tag(at), head > at],
        [arc],
        [arc, word(at)],
        [arc, word(head)],
        [arc, head.abs_diff(at).min(5)],
        [arc, tag(at.wrapping_sub(1))],
        [arc, tag(at + 1)],
        [arc, word(inward)],
        [arc, word(head.wrapping_sub(1))],
        [arc, word(head + 1)],
        [arc, word(at.wrapping_sub(2))],
        [arc, heads.get(head).map_or(0, |&above| tag(above))],
    ]
}
