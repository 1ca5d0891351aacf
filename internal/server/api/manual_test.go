package api_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/server"
	"highwater/internal/server/api"
)

var update = flag.Bool("update", false, "rewrite the table of permissions in docs/security.md")

// nameOf spells an API as Kafka does, and stars our own.
func nameOf(key kmsg.Key) string {
	if key.Request() == nil {
		return server.APIName(key.Int16()) + "*"
	}
	return server.APIName(key.Int16())
}

func spellNeeds(rule api.Rule) string {
	nouns := map[kmsg.ACLResourceType]string{acl.Topic: "topic", acl.Group: "group", acl.TransactionalID: "transactional id"}
	var anyOf, allOf []string
	for _, p := range rule.AnyOf {
		anyOf = append(anyOf, p.Operation.String())
	}
	if anyOf != nil {
		allOf = append(allOf, strings.Join(anyOf, " or ")+" on the cluster")
	}
	for _, p := range rule.AllOf {
		allOf = append(allOf, fmt.Sprint(p.Operation, " on the ", nouns[p.Resource]))
	}
	return cmp.Or(strings.Join(allOf, ", and "), "nothing")
}

func TestTheManualSaysWhatEachAPINeeds(t *testing.T) {
	const path, head = "../../../docs/security.md", "| Needs | APIs |\n|---|---|\n"
	var order []string
	apis := make(map[string][]string)
	for _, rule := range api.Rules() {
		needs := spellNeeds(rule)
		if apis[needs] == nil {
			order = append(order, needs)
		}
		apis[needs] = append(apis[needs], strings.ReplaceAll(nameOf(rule.Key), "*", `\*`))
	}
	table := head
	for _, needs := range order {
		table += fmt.Sprintf("| %s | %s |\n", needs, strings.Join(apis[needs], ", "))
	}

	manual, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	printed := regexp.MustCompile(regexp.QuoteMeta(head) + `(\|.*\n)*`)
	if *update {
		if err := os.WriteFile(path, printed.ReplaceAllLiteral(manual, []byte(table)), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(printed.Find(manual)) != table {
		t.Error("docs/security.md is out of date; run go test ./internal/server/api -run Manual -update")
	}
}
