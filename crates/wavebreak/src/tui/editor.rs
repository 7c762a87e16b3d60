//! The line that is being typed. It shares its history with the plain prompt.

use ratatui::Frame;
use ratatui::crossterm::event::Event;
use ratatui::layout::Rect;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;
use rustyline::history::{FileHistory, History};
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input, InputRequest};

use crate::debug::{Completions, HISTORY_LINES, history_file};

pub struct Editor {
    input: Input,
    history: FileHistory,
    /// How far back in the history the line is, and what had been typed before going there.
    recalled: Option<(usize, String)>,
}

impl Editor {
    pub fn new() -> Self {
        // Without a history file the session still has its own history.
        let mut history = FileHistory::new();
        let _ = history.set_max_len(HISTORY_LINES);
        let _ = history_file().map(|path| history.load(&path));
        Self { input: Input::default(), history, recalled: None }
    }

    pub fn is_empty(&self) -> bool {
        self.input.value().is_empty()
    }

    pub fn edit(&mut self, event: &Event) {
        self.input.handle_event(event);
    }

    pub fn insert(&mut self, text: &str) {
        for character in text.replace('\t', " ").chars().filter(|it| !it.is_control()) {
            self.input.handle(InputRequest::InsertChar(character));
        }
    }

    pub fn take(&mut self) -> String {
        self.recalled = None;
        self.input.value_and_reset()
    }

    pub fn remember(&mut self, line: &str) {
        let _ = self.history.add(line);
        let _ = history_file().map(|path| self.history.append(&path));
    }

    /// Goes so many lines further back, or forward if that is negative.
    pub fn recall(&mut self, steps: isize) {
        let (back, typed) = self.recalled.take().unwrap_or_else(|| (0, self.take()));
        let back = back.saturating_add_signed(steps).min(self.history.len());
        let line = if back == 0 { &typed } else { &self.history[self.history.len() - back] };
        let line = line.replace('\n', " ");
        self.input.reset();
        self.insert(&line);
        self.recalled = (back > 0).then_some((back, typed));
    }

    pub fn before_cursor(&self) -> String {
        self.input.value().chars().take(self.input.cursor()).collect()
    }

    /// Adds what all the completions of `text` agree on. Gives them if that is nothing.
    pub fn complete(&mut self, text: &str, completions: Completions) -> Vec<String> {
        let Completions { start, words, is_whole } = completions;
        let Some(first) = words.first().filter(|_| text == self.before_cursor()) else {
            return Vec::new();
        };
        let is_shared = |end: &usize| words.iter().all(|word| word.starts_with(&first[..*end]));
        let ends = first.char_indices().map(|(at, character)| at + character.len_utf8());
        let (shared, typed) =
            (&first[..ends.take_while(is_shared).last().unwrap_or(0)], &text[start..]);
        if words.len() > 1 && shared.len() <= typed.len() {
            return words;
        }
        typed.chars().for_each(|_| _ = self.input.handle(InputRequest::DeletePrevChar));
        self.insert(shared);
        self.insert(if is_whole && words.len() == 1 { " " } else { "" });
        Vec::new()
    }

    pub fn draw(&self, frame: &mut Frame, area: Rect, mut prompt: Line, has_cursor: bool) {
        let cursor = prompt.width() + self.input.visual_cursor();
        let hidden = (cursor + 1).saturating_sub(area.width.into());
        prompt.push_span(self.input.value().to_owned());
        let scroll = (0, hidden.try_into().unwrap_or(u16::MAX));
        frame.render_widget(Paragraph::new(prompt).scroll(scroll), area);
        if has_cursor && !area.is_empty() {
            frame.set_cursor_position((area.x + (cursor - hidden) as u16, area.y));
        }
    }
}
