//! Where a diagram's boxes and arrows go: in layers, after Sugiyama, Tagawa and Toda (1981).

use super::graph::Diagram;
use crate::render::chart::canvas::{Pixel, Rect};

/// `ARROW` is the space between layers, and `GAP` is the space between the boxes of one layer.
const ARROW: f64 = 30.0;
const GAP: f64 = 10.0;
const NARROWEST: f64 = 120.0;
const WIDEST: f64 = 190.0;
/// The room for an arrow that passes through a layer.
const PASSAGE: f64 = 6.0;

pub struct Layout {
    pub boxes: Vec<Rect>,
    /// The points of each arrow.
    pub routes: Vec<Vec<Pixel>>,
    pub bottom: f64,
}

/// A place in a layer: a box, or a passage for an arrow that crosses the layer.
struct Slot {
    layer: usize,
    /// None for a passage.
    height: Option<f64>,
    /// The slots in the previous layer that lead to this slot.
    sources: Vec<usize>,
}

impl Layout {
    /// Lays the diagram out between the sides of `room`, from its top down as far as is needed.
    pub fn of(diagram: &Diagram, room: Rect) -> Layout {
        let (slots, chains) = slots_of(diagram);
        let layers = in_order(&slots);
        let width = (room.right - room.left + ARROW) / layers.len() as f64 - ARROW;
        let goes_across = width >= NARROWEST;
        let mut rects = if goes_across {
            across(&slots, &layers, room, width)
        } else {
            down(&slots, &layers, room)
        };
        let ends = |rect: Rect| match goes_across {
            true => [rect.left, rect.right].map(|x| (x, rect.top.midpoint(rect.bottom))),
            false => [rect.top, rect.bottom].map(|y| (rect.left.midpoint(rect.right), y)),
        };
        let route = |chain: &Vec<usize>| {
            let points: Vec<_> = chain.iter().flat_map(|&slot| ends(rects[slot])).collect();
            points[1..points.len() - 1].to_vec()
        };
        let routes = chains.iter().map(route).collect();
        let bottom = rects.iter().map(|rect| rect.bottom).fold(room.top, f64::max);
        rects.truncate(diagram.stages.len());
        Layout { boxes: rects, routes, bottom }
    }
}

/// Returns the slots, with stages before passages, and for each arrow the slots that it goes through.
fn slots_of(diagram: &Diagram) -> (Vec<Slot>, Vec<Vec<usize>>) {
    let stages = diagram.stages.iter();
    let mut slots: Vec<_> = stages
        .map(|stage| Slot { layer: 0, height: Some(stage.height()), sources: Vec::new() })
        .collect();
    for _ in &diagram.stages {
        for &(from, to, _) in &diagram.arrows {
            slots[to].layer = slots[to].layer.max(slots[from].layer + 1);
        }
    }
    let mut chains = Vec::new();
    for &(from, to, _) in &diagram.arrows {
        let mut chain = vec![from];
        for layer in slots[from].layer + 1..slots[to].layer {
            chain.push(slots.len());
            slots.push(Slot { layer, height: None, sources: Vec::new() });
        }
        chain.push(to);
        chain.windows(2).for_each(|pair| slots[pair[1]].sources.push(pair[0]));
        chains.push(chain);
    }
    (slots, chains)
}

/// The slots of each layer, each near those that lead to it, so that few arrows cross.
fn in_order(slots: &[Slot]) -> Vec<Vec<usize>> {
    let mut layers = vec![Vec::new(); slots.iter().map(|slot| slot.layer + 1).max().unwrap_or(1)];
    slots.iter().enumerate().for_each(|(index, slot)| layers[slot.layer].push(index));
    let mut places = vec![0.0; slots.len()];
    for layer in &mut layers {
        let pull = |&index: &usize| {
            let sources = &slots[index].sources;
            sources.iter().map(|&source| places[source]).sum::<f64>() / sources.len().max(1) as f64
        };
        layer.sort_by(|a, b| pull(a).total_cmp(&pull(b)));
        layer.iter().enumerate().for_each(|(place, &index)| places[index] = place as f64);
    }
    layers
}

fn across(slots: &[Slot], layers: &[Vec<usize>], room: Rect, width: f64) -> Vec<Rect> {
    let height_of = |&index: &usize| slots[index].height.unwrap_or(PASSAGE);
    let length_of =
        |layer: &Vec<usize>| layer.iter().map(|index| height_of(index) + GAP).sum::<f64>();
    let tallest = layers.iter().map(length_of).fold(0.0, f64::max);
    let box_width = width.min(WIDEST);
    let stride = box_width + (ARROW + width - box_width).min(2.0 * ARROW);
    let mut rects = vec![Rect::default(); slots.len()];
    for (place, layer) in layers.iter().enumerate() {
        let left = room.left + place as f64 * stride;
        let mut top = room.top + (tallest - length_of(layer)) / 2.0;
        for index in layer {
            rects[*index] =
                Rect { left, top, right: left + box_width, bottom: top + height_of(index) };
            top += height_of(index) + GAP;
        }
    }
    rects
}

fn down(slots: &[Slot], layers: &[Vec<usize>], room: Rect) -> Vec<Rect> {
    let mut rects = vec![Rect::default(); slots.len()];
    let mut top = room.top;
    for layer in layers {
        let heights = || layer.iter().filter_map(|&index| slots[index].height);
        let boxes = heights().count() as f64;
        let between = (layer.len() as f64 - boxes) * PASSAGE + (layer.len() - 1) as f64 * GAP;
        let width = ((room.right - room.left - between) / boxes).clamp(1.0, WIDEST);
        let bottom = top + heights().fold(0.0, f64::max);
        let mut left = (room.left + room.right - boxes * width - between) / 2.0;
        for &index in layer {
            let right = left + if slots[index].height.is_some() { width } else { PASSAGE };
            rects[index] = Rect { left, top, right, bottom };
            left = right + GAP;
        }
        top = bottom + ARROW;
    }
    rects
}

#[cfg(test)]
mod tests {
    use super::super::Stage;
    use super::*;

    #[test]
    fn no_box_covers_another_and_no_arrow_passes_through_one() {
        let arrows = [(0, 1), (1, 2), (2, 3), (0, 3), (4, 2), (1, 5)]
            .map(|(from, to)| (from, to, String::new()));
        let diagram = Diagram { stages: vec![Stage::default(); 6], arrows: arrows.to_vec() };
        for right in [400.0, 940.0] {
            let layout = Layout::of(&diagram, Rect { left: 20.0, top: 0.0, right, bottom: 0.0 });
            for (index, one) in layout.boxes.iter().enumerate() {
                assert!(one.left >= 19.9 && one.right <= right + 0.1);
                assert!(!layout.boxes[..index].iter().any(|other| other.overlaps(one)));
                for pair in layout.routes.iter().flat_map(|route| route.windows(2)) {
                    let middle = (pair[0].0.midpoint(pair[1].0), pair[0].1.midpoint(pair[1].1));
                    assert!(!Rect::around(middle, 1.0).overlaps(one));
                }
            }
        }
    }
}
