//! A scripted model and scratch homes for Moltbot's tests.
