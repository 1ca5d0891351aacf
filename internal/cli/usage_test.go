package cli

import (
	"regexp"
	"strings"
	"testing"
)

func TestMisuseIsOneLineAndStatus2(t *testing.T) {
	closed := listen(t)
	_ = closed.Close()
	for args, want := range map[string]string{
		"topic":                                                "name a command",
		"topic crate t --partitions 3":                         `unknown command "crate"`,
		"topic list --internl":                                 "unknown flag",
		"topic list --timeout 0s":                              "above zero",
		"topic create":                                         "TOPIC is missing",
		"topic create a b":                                     `unexpected argument "b"`,
		"topic create t --partitions 0":                        "at least 1",
		"topic create t --config retention.ms":                 "key=value",
		"topic alter t":                                        "say what to change",
		"topic delete --yes":                                   "name the topic",
		"group create g":                                       "--topic",
		"group reset g":                                        "either --to or --shift-by",
		"group reset g --to 1 --shift-by 1":                    "either --to or --shift-by",
		"group reset g --to +5":                                "an offset",
		"group reset g --to 1 --topic t:":                      "orders:0,3",
		"produce t --json --key-separator :":                   "leave out --key-separator",
		"user create a --mechanism PLAIN":                      "SCRAM-SHA-256 or",
		"user password a --iterations 1":                       "from 4096",
		"acl add --producer --topic t":                         "--principal is missing",
		"acl add --principal a --topic t":                      "give --operation",
		"acl add --principal a --operation read":               "give --topic",
		"acl add --principal a --operation any":                "is no operation",
		"acl add --principal a --consumer --topic t":           "needs --group",
		"acl add --principal a --producer --topic t --group g": "--group needs --operation",
		"acl add --principal a --operation write --group g":    "no operation on a group",
		"acl add --principal a --producer --topic t*":          "add --prefixed",
		"acl add --principal a --producer --topic t --host h":  "an IP address",
		"acl remove --yes":                                     "give --principal",
		"produce t --header h":                                 "key=value",
		"produce t --partition -1":                             "0 or more",
		"consume t --from yesterday":                           "an age such as 90m",
		"consume t --count 0":                                  "at least 1",
		"consume t --show size":                                "choose from",
		"consume t --group g --partition 1":                    "without --partition",
		"consume t --from \x1b[2J --group wide":                `\x1b[2J`,
	} {
		status, stdout, stderr := run(t, "", append(strings.Fields(args), "--bootstrap-server", closed.Addr().String())...)
		if status != exitUsage || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, want) || !strings.Contains(stderr, "--help`") {
			t.Errorf("%s: status %d, output %q, error %q", args, status, stdout, stderr)
		}
	}
}

func TestEveryCommandsHelpHasExamples(t *testing.T) {
	listed := regexp.MustCompile(`(?m)^  (\S+) `)
	var check func(path ...string) int
	check = func(path ...string) (checked int) {
		status, help, _ := run(t, "", append(path, "--help")...)
		if status != 0 || !strings.Contains(help, "Examples:\n") {
			t.Errorf("broker %s: status %d, and no example in:\n%s", strings.Join(path, " "), status, help)
		}
		_, commands, _ := strings.Cut(help, "Available Commands:\n")
		commands, _, _ = strings.Cut(commands, "\n\n")
		for _, match := range listed.FindAllStringSubmatch(commands, -1) {
			if name := match[1]; name != "help" && name != "completion" {
				checked += check(append(path, name)...)
			}
		}
		return checked + 1
	}
	if checked := check(); checked < 20 {
		t.Errorf("found only %d commands", checked)
	}
}
