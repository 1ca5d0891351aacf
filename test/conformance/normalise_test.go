//go:build conformance

package conformance

import (
	"fmt"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// namingFields tell the items of a list apart, by the first one that is set.
// Clients look such items up, and Kafka gives many in the order of a hash table,
// so they are matched by name. Other lists are matched by position.
var namingFields = []string{
	"Topic", "Name", "ResourceName", "Group", "GroupID", "TransactionalID", "MemberID", "User", "Key", "Dir",
	"TopicID", "Partition", "ApiKey", "NodeID", "ReplicaID", "ProducerID", "Mechanism",
}

// unorderedLists are the sets among the lists whose items have no name.
var unorderedLists = []string{"ISR", "OfflineReplicas", "SupportedMechanisms", "ACLs", "MatchingACLs", "Entries", "Entity", "SubscribedTopics", "Partitions"}

// orderedLists have items with names, and an order that means something.
var orderedLists = []string{"ConfigSynonyms", "Headers", "Records", "RecordBatches", "AbortedTransactions"}

// idKinds are the fields whose values a cluster chooses freely.
var idKinds = map[string]string{
	"ClusterID": "cluster", "MemberID": "member", "LeaderID": "member", "ProducerID": "producer", "SessionID": "session",
}

var casePrefix = regexp.MustCompile(`case-[0-9a-z]+-\d{5}-`)

// alias says what stands for an id in comparisons. Others are numbered as they appear.
func (s *side) alias(id any, name string) { s.aliases[fmt.Sprintf("%T %[1]v", id)] = "<" + name + ">" }

func (s *side) token(kind string, id any) string {
	key := fmt.Sprintf("%T %[1]v", id)
	if s.aliases[key] == "" {
		s.unnamed[kind]++
		s.alias(id, fmt.Sprint(kind, " ", s.unnamed[kind]))
	}
	return s.aliases[key]
}

// normalise returns what is compared of a field's value.
func (s *side) normalise(field string, value any) *tree {
	if strings.HasSuffix(field, "ErrorMessage") {
		return leaf("<wording>")
	}
	switch value := value.(type) {
	case nil:
		return leaf("null")
	case kmsg.Tags:
		tags := &tree{}
		value.Each(func(tag uint32, data []byte) { tags.add(fmt.Sprintf("[%d]", tag), leaf(fmt.Sprintf("%x", data))) })
		return tags
	case [16]byte:
		if value == [16]byte{} {
			return leaf("zero")
		}
		return leaf(s.token("id", value))
	case []byte:
		if value == nil {
			return leaf("null")
		} else if field == "RecordBatches" {
			return s.normalise(field, decodeBatches(value))
		}
		return leaf(strconv.Quote(s.text("", string(value))))
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Pointer && v.IsNil(), v.Kind() == reflect.Slice && v.IsNil():
		return leaf("null")
	case v.Kind() == reflect.Pointer:
		return s.normalise(field, v.Elem().Interface())
	case v.Kind() == reflect.Struct:
		fields := &tree{}
		for f, value := range v.Fields() {
			if f.IsExported() {
				fields.add("."+f.Name, s.normalise(f.Name, value.Interface()))
			}
		}
		return fields
	case v.Kind() == reflect.Slice:
		return s.list(field, v)
	case v.Kind() == reflect.String:
		return leaf(s.text(field, v.String()))
	case v.Kind() == reflect.Uint16:
		return s.normalise(field, int32(v.Uint()))
	case v.CanInt():
		return leaf(s.number(field, v))
	}
	return leaf(fmt.Sprint(value))
}

func (s *side) text(field, text string) string {
	if text == "" {
		return `""`
	}
	if kind := idKinds[field]; kind != "" {
		return s.token(kind, text)
	}
	for _, n := range s.nodes {
		text = strings.NewReplacer(
			n.Dir, fmt.Sprintf("<node %d>", n.ID),
			n.ClientAddress, fmt.Sprintf("<broker %d>", n.ID),
			n.ControllerAddress, fmt.Sprintf("<controller %d>", n.ID),
		).Replace(text)
	}
	return strings.ReplaceAll(text, s.prefix, "")
}

func (s *side) number(field string, v reflect.Value) string {
	n := v.Int()
	switch {
	case strings.HasSuffix(field, "ErrorCode"):
		return errorName(int16(n))
	case field == "ProducerID" && n >= 0, field == "SessionID" && n > 0:
		return s.token(idKinds[field], v.Interface())
	case field == "Port" && n > 0:
		return s.text("", net.JoinHostPort("127.0.0.1", fmt.Sprint(n)))
	case field == "ControllerID" && n >= 1 && n <= int64(len(s.nodes)):
		return "<a node>" // Kafka names one at random.
	case field == "ThrottleMillis" && n > 0:
		return "<a while>"
	case strings.Contains(field, "Time") && n >= runStart.Add(-time.Hour).UnixMilli() && n <= time.Now().UnixMilli():
		return "<now>"
	}
	return fmt.Sprint(v.Interface())
}

func errorName(code int16) string {
	if code == 0 {
		return "NONE"
	}
	if known := kerr.TypedErrorForCode(code); known.Code == code {
		return known.Message
	}
	return fmt.Sprint("error ", code)
}

func (s *side) list(field string, list reflect.Value) *tree {
	type item struct {
		name  string
		value any
	}
	var items []item
	for _, v := range list.Seq2() {
		if !s.isForeign(v) {
			items = append(items, item{s.nameOf(field, v), v.Interface()})
		}
	}
	// Ids are numbered as they appear, so the order is fixed first.
	slices.SortStableFunc(items, func(a, b item) int { return strings.Compare(a.name, b.name) })
	var values []*tree
	for _, it := range items {
		values = append(values, s.normalise(field, it.value))
	}
	isNamed := len(items) > 0 && items[len(items)-1].name != ""
	if !isNamed && slices.Contains(unorderedLists, field) {
		slices.SortFunc(values, func(a, b *tree) int { return strings.Compare(a.String(), b.String()) })
	}
	result, seen := &tree{}, map[string]int{}
	for i, value := range values {
		name := strconv.Itoa(i)
		if isNamed {
			name = items[i].name
		}
		if seen[name]++; seen[name] > 1 {
			name += fmt.Sprint(" #", seen[name])
		}
		result.add("["+name+"]", value)
	}
	if list.Type().Elem().Kind() != reflect.Struct || len(items) == 0 {
		return leaf("[" + strings.Trim(result.format(false), "{}") + "]")
	}
	return result
}

func (s *side) nameOf(list string, item reflect.Value) string {
	if item.Kind() != reflect.Struct || slices.Contains(orderedLists, list) || list == "MatchingACLs" { // Many have one resource.
		return ""
	}
	for _, field := range namingFields {
		if v := reflect.Indirect(item.FieldByName(field)); v.IsValid() && (v.CanInt() || !v.IsZero()) {
			return s.normalise(field, v.Interface()).String()
		}
	}
	return ""
}

// isForeign reports whether an item of a list bears the name of another case.
func (s *side) isForeign(item reflect.Value) bool {
	if item.Kind() == reflect.Struct {
		for _, field := range item.Fields() {
			if field.Kind() != reflect.Struct && s.isForeign(field) {
				return true
			}
		}
	}
	if item = reflect.Indirect(item); item.Kind() != reflect.String {
		return false
	}
	prefix := casePrefix.FindString(item.String())
	return prefix != "" && prefix != s.prefix
}

// errorCodes returns those in a reply that are not zero.
func errorCodes(reply any) (codes []int16) {
	switch v := reflect.Indirect(reflect.ValueOf(reply)); {
	case v.Kind() == reflect.Struct:
		for f, value := range v.Fields() {
			if f.Name == "ErrorCode" && value.Int() != 0 {
				codes = append(codes, int16(value.Int()))
			} else if f.IsExported() {
				codes = append(codes, errorCodes(value.Interface())...)
			}
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct:
		for _, item := range v.Seq2() {
			codes = append(codes, errorCodes(item.Interface())...)
		}
	}
	return codes
}
