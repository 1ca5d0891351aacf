package certs

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// rules is ssl.principal.mapping.rules. The first that matches a whole subject names its user.
type rules []rule

type rule struct {
	whole, pattern *regexp.Regexp // nil in DEFAULT
	template       string
	changeCase     func(string) string
}

var (
	// nextRule matches DEFAULT or RULE:pattern/replacement/L. As in Kafka, anything between that and the comma is ignored.
	nextRule = regexp.MustCompile(`^(?:DEFAULT\s*|RULE:((?:\\.|[^\\/])*)/((?:\\.|[^\\/])*)/([LU]?)[^,]*)(?:,|$)`)
	// javaReference matches what is special in a Java replacement.
	javaReference = regexp.MustCompile(`\\.|\$\{\w+\}|\$\d*`)

	caseChanges = map[string]func(string) string{"": strings.Clone, "L": strings.ToLower, "U": strings.ToUpper}
)

func parseRules(s setting) (rules, error) {
	var all rules
	for rest := cmp.Or(strings.TrimSpace(s.value), "DEFAULT"); rest != ""; {
		parts := nextRule.FindStringSubmatch(rest)
		if parts == nil {
			return nil, s.errorf("rule %d is neither DEFAULT nor RULE:pattern/replacement/ with an optional L or U", len(all)+1)
		}
		var r rule
		if strings.HasPrefix(rest, "RULE:") {
			var err error
			if r, err = newRule(parts[1], parts[2], parts[3]); err != nil {
				return nil, s.errorf("rule %d: %w", len(all)+1, err)
			}
		}
		all, rest = append(all, r), strings.TrimLeft(rest[len(parts[0]):], ", \t\r\n")
	}
	return all, nil
}

func newRule(pattern, replacement, letterCase string) (r rule, err error) {
	if r.pattern, err = regexp.Compile(pattern); err != nil {
		return r, err
	}
	if r.whole, err = regexp.Compile(`^(?:` + pattern + `)$`); err != nil {
		return r, err
	}
	r.template, r.changeCase = goTemplate(replacement, r.pattern.NumSubexp()), caseChanges[letterCase]
	return r, nil
}

// goTemplate translates a Java replacement. There a reference takes only as
// many digits as name a group, and in Kafka one that names none is plain text.
func goTemplate(replacement string, groups int) string {
	return javaReference.ReplaceAllStringFunc(replacement, func(token string) string {
		switch {
		case token[0] == '\\':
			return strings.ReplaceAll(token[1:], "$", "$$")
		case strings.HasPrefix(token, "${"):
			return token
		}
		for end := len(token); end > 1; end-- {
			if group, err := strconv.Atoi(token[1:end]); err == nil && group <= groups {
				return fmt.Sprintf("${%d}%s", group, token[end:])
			}
		}
		return "$" + token
	})
}

func (all rules) apply(subject string) (string, error) {
	for _, r := range all {
		switch {
		case r.pattern == nil:
			return subject, nil
		case r.whole.MatchString(subject):
			return r.changeCase(r.pattern.ReplaceAllString(subject, r.template)), nil
		}
	}
	return "", fmt.Errorf("no rule in ssl.principal.mapping.rules matches %q", subject)
}
