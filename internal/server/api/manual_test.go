package api_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/server"
	"highwater/internal/server/api"
)

var update = flag.Bool("update", false, "rewrite the tables of APIs in the manual")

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
	const head = "| Needs | APIs |\n|---|---|\n"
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
	checkTable(t, "security.md", head, table)
}

func TestTheManualListsEachAPIsVersions(t *testing.T) {
	const head = "| Key | API | Versions | Served to |\n|---|---|---|---|\n"
	table := head
	for _, rule := range slices.SortedFunc(slices.Values(api.Rules()), func(a, b api.Rule) int { return cmp.Compare(a.Key, b.Key) }) {
		if rule.Key.Request() == nil {
			continue // One of our own.
		}
		versions, callers := fmt.Sprint(rule.Min), "Nodes"
		if rule.Max > rule.Min {
			versions += fmt.Sprint(" to ", rule.Max)
		}
		if rule.OnBroker && rule.OnController {
			callers = "Clients, also by controllers"
		} else if rule.OnBroker {
			callers = "Clients"
		}
		table += fmt.Sprintf("| %d | %s | %s | %s |\n", rule.Key, nameOf(rule.Key), versions, callers)
	}
	checkTable(t, "compatibility.md", head, table)
}

// checkTable compares, or with -update replaces, the table of a page that begins with head.
func checkTable(t *testing.T, page, head, table string) {
	path := "../../../docs/" + page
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
		t.Errorf("docs/%s is out of date; run go test ./internal/server/api -run Manual -update", page)
	}
}
