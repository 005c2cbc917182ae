// Package e2e tests the built programs as their users run them, on loopback ports of their own.
//
// A test gets a user, with a home and a working folder of its own, and runs commands as that user.
// Tests that take long, or need PostgreSQL, have the build tag slow.
package e2e
