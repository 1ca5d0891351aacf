// Package validators checks each file under deploy/ with the code of the project
// that reads it. It is a module of its own, so that none of that reaches the
// broker's go.mod. Run it with make test-deploy.
package validators
