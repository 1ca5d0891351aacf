package jaas

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"highwater/internal/auth"
)

const (
	keyConfig = "sasl.jaas.config"
	keyFile   = "highwater.sasl.jaas.file"

	serverSection = "KafkaServer"

	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule"
	scramModule = "org.apache.kafka.common.security.scram.ScramLoginModule"
)

// placeholder matches a value that Java would fill in, from a system property
// or a config provider. Taken as it stands, it would be a password that anyone
// who has seen the template knows.
var placeholder = regexp.MustCompile(`^\$\{[^{}]+\}$`)

// ForListener returns a listener's options for a mechanism, and the key that
// they came from. With none, they are empty, and the key is the one to set. The
// first of these wins: the listener's own sasl.jaas.config, its section in the
// JAAS file, the file's KafkaServer section, the node's sasl.jaas.config.
func ForListener(lookup auth.Lookup, listener, mechanism string) (options Options, key string, err error) {
	modules, key, err := find(lookup, listener, mechanism)
	if err == nil && modules != nil {
		options, err = Choose(modules, mechanism)
	}
	if err != nil {
		return nil, key, fmt.Errorf("%s: %w", key, err)
	}
	return options, key, nil
}

func find(lookup auth.Lookup, listener, mechanism string) (modules []Module, key string, err error) {
	scoped := strings.ToLower(mechanism) + "." + keyConfig
	text, textKey := lookup(scoped)
	if path, fileKey := lookup(keyFile); path != "" && (text == "" || textKey == keyConfig) {
		sections, err := ParseFile(path)
		if err != nil {
			return nil, fileKey, err
		}
		for _, name := range []string{strings.ToLower(listener) + "." + serverSection, serverSection} {
			if modules := sections[name]; modules != nil {
				return modules, fileKey, nil
			}
		}
	}
	if text == "" {
		return nil, "listener.name." + strings.ToLower(listener) + "." + scoped, nil
	}
	modules, err = Parse(text)
	return modules, textKey, err
}

// Choose returns the options for a mechanism. As in Java, the other mechanism's
// module may lend its name and password, but only PLAIN's own lists users.
func Choose(modules []Module, mechanism string) (Options, error) {
	own, other := scramModule, plainModule
	if mechanism == auth.Plain {
		own, other = other, own
	}
	options, lent := merge(modules, own), merge(modules, other)
	if options == nil && lent == nil {
		return nil, errors.New("the login module is neither " + plainModule + " nor " + scramModule + ", and no other can be loaded")
	}
	if options == nil {
		options = make(Options)
	}
	if name, password, ok := lent.Login(); ok && options["username"] == "" {
		options["username"], options["password"] = name, password
	}
	for _, value := range options {
		if placeholder.MatchString(value) {
			return nil, errors.New("a value has the form ${...}, which is not filled in here")
		}
	}
	return options, nil
}

// merge returns nil if no module has the class. An earlier module's option wins.
func merge(modules []Module, class string) (options Options) {
	for _, m := range slices.Backward(modules) {
		if m.Class != class {
			continue
		}
		if options == nil {
			options = make(Options)
		}
		maps.Copy(options, m.Options)
	}
	return options
}
