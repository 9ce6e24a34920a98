//! Between a screen's coordinates and those of its screenshot.

use crate::node::group::Failure;

/// Providers shrink a larger image before the model sees it, and its coordinates would then be wrong. Anthropic
/// does so above about 1.15 megapixels, and OpenAI above 768 pixels on the short side.
const LONG_SIDE: f64 = 1456.0;
const SHORT_SIDE: f64 = 768.0;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Point {
    pub x: i32,
    pub y: i32,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Area {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

/// A screen, and the size of its screenshot.
#[derive(Debug, Clone, Copy)]
pub(super) struct View {
    pub screen: Area,
    pub width: i32,
    pub height: i32,
    scale: f64,
}

impl View {
    pub fn of(screen: Area) -> Self {
        let (width, height) = (f64::from(screen.width), f64::from(screen.height));
        let scale = (LONG_SIDE / width.max(height)).min(SHORT_SIDE / width.min(height)).min(1.0);
        Self { screen, width: (width * scale).round() as i32, height: (height * scale).round() as i32, scale }
    }

    /// The middle of what a pixel of the screenshot shows.
    pub fn on_screen(self, x: i32, y: i32) -> Result<Point, Failure> {
        let Self { screen, width, height, scale } = self;
        if !(0..width).contains(&x) || !(0..height).contains(&y) {
            return Err(Failure::invalid(format!(
                "{x},{y} is outside the screenshot, which is {width}x{height}"
            )));
        }
        let grown = |pixel: i32, side: i32| (((f64::from(pixel) + 0.5) / scale) as i32).min(side - 1);
        Ok(Point { x: screen.x + grown(x, screen.width), y: screen.y + grown(y, screen.height) })
    }

    /// The part of `area` that the screenshot shows, if any.
    pub fn in_picture(self, area: Area) -> Option<Area> {
        let span = |start: i32, length: i32, origin: i32, side: i32| {
            let start = f64::from(start) - f64::from(origin);
            let [from, to] = [start, start + f64::from(length)]
                .map(|edge| ((edge * self.scale).round() as i32).clamp(0, side));
            (from < to).then_some((from, to - from))
        };
        let (x, width) = span(area.x, area.width, self.screen.x, self.width)?;
        let (y, height) = span(area.y, area.height, self.screen.y, self.height)?;
        Some(Area { x, y, width, height })
    }
}
