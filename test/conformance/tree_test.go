//go:build conformance

package conformance

import "strings"

// tree is a value as it is compared: a text, or else named parts.
type tree struct {
	text  string
	names []string // ".Field" or "[item]", in order
	parts map[string]*tree
}

func leaf(text string) *tree { return &tree{text: text} }

func (t *tree) add(name string, part *tree) {
	if t.parts == nil {
		t.parts = map[string]*tree{}
	}
	t.names, t.parts[name] = append(t.names, name), part
}

func (t *tree) String() string { return t.format(true) }

func (t *tree) format(withNames bool) string {
	switch {
	case t == nil:
		return "absent"
	case t.text != "":
		return t.text
	}
	var parts []string
	for _, name := range t.names {
		switch part := t.parts[name].String(); {
		case !withNames || name[0] == '[':
			parts = append(parts, part)
		case part != "{}" && part != "<wording>" && name != ".Version":
			parts = append(parts, name[1:]+":"+part)
		}
	}
	return "{" + strings.Join(parts, " ") + "}"
}

// difference is a field in which the two sides disagree.
type difference struct{ field, kafka, highwater string }

func differences(field string, kafka, highwater *tree) (all []difference) {
	if kafka == nil || highwater == nil || kafka.text != "" || highwater.text != "" {
		if kafka.String() == highwater.String() {
			return nil
		}
		return []difference{{field, kafka.String(), highwater.String()}}
	}
	for _, name := range kafka.names {
		all = append(all, differences(field+name, kafka.parts[name], highwater.parts[name])...)
	}
	for _, name := range highwater.names {
		if kafka.parts[name] == nil {
			all = append(all, differences(field+name, nil, highwater.parts[name])...)
		}
	}
	return all
}
