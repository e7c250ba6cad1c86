//! The 12 queues on simcore. Prints the nanoseconds a message and the mean latency in seconds.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::Instant;

use serde::Serialize;
use simcore::{Event, EventHandler, Simulation, SimulationContext};

#[derive(Clone, Serialize)]
struct Arrival;

#[derive(Clone, Serialize)]
struct Finish;

struct Queue {
    context: SimulationContext,
    waiting: VecDeque<f64>,
    count: u64,
    total: f64,
}

impl Queue {
    fn draw(&self, rate: f64) -> f64 {
        -(1.0 - self.context.rand()).ln() / rate
    }
}

impl EventHandler for Queue {
    fn on(&mut self, event: Event) {
        let is_arrival = event.data.is::<Arrival>();
        if is_arrival {
            self.waiting.push_back(event.time);
            self.context.emit_self(Arrival, self.draw(800.0));
        } else if let Some(arrival) = self.waiting.pop_front() {
            (self.count, self.total) = (self.count + 1, self.total + event.time - arrival);
        }
        if if is_arrival { self.waiting.len() == 1 } else { !self.waiting.is_empty() } {
            self.context.emit_self(Finish, self.draw(1_000.0));
        }
    }
}

fn main() {
    let (mut simulation, mut queues) = (Simulation::new(1), Vec::new());
    for name in (0..12).map(|index| format!("queue-{index}")) {
        let context = simulation.create_context(&name);
        context.emit_self(Arrival, 0.0);
        let queue = Queue { context, waiting: VecDeque::new(), count: 0, total: 0.0 };
        let queue = Rc::new(RefCell::new(queue));
        simulation.add_handler(&name, queue.clone());
        queues.push(queue);
    }
    let began = Instant::now();
    simulation.step_until_time(300.0);
    let count = queues.iter().map(|queue| queue.borrow().count).sum::<u64>() as f64;
    let total: f64 = queues.iter().map(|queue| queue.borrow().total).sum();
    println!("{} {}", began.elapsed().as_secs_f64() * 1e9 / count, total / count);
}
