// Package manual checks the links of the README, CONTRIBUTING.md and the pages under docs/.
package manual
