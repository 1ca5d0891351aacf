package config

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const (
	variablePrefix        = "KAFKA_"     // Of the apache/kafka and Confluent images.
	bitnamiVariablePrefix = "KAFKA_CFG_" // Of Bitnami's.
)

var (
	// forOtherPrograms matches the variables of the JVM and of the images' start scripts.
	forOtherPrograms = regexp.MustCompile(`^KAFKA_(VERSION|HOME|DEBUG|(.*_)?OPTS|(JMX|LOG4J|TOOLS_LOG4J)_.*|ENABLE_KRAFT|SKIP_KRAFT_STORAGE_INIT)$`)

	// fromKubernetes matches, as NAME=value, what a pod is told of each Service whose name starts with kafka.
	fromKubernetes = regexp.MustCompile(`^KAFKA_(PORT=|(\w+_)?(SERVICE_(HOST|PORT\w*)=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=(tcp|udp|sctp)://))`)

	// These undo the spelling of a key in a variable's name.
	variableToKey        = strings.NewReplacer("___", "-", "__", "_", "_", ".")
	bitnamiVariableToKey = strings.NewReplacer("sasl_ssl", "sasl_ssl", "sasl_plaintext", "sasl_plaintext", "_", ".")

	clusterIDVariables = []string{"CLUSTER_ID", "KAFKA_CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID", "KAFKA_CFG_CLUSTER_ID"}
)

// parseEnviron returns the settings among environment variables, the weakest
// first. The order of environ decides nothing, as compose files do not keep it.
func parseEnviron(environ []string) []assignment {
	var found []assignment
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		key := keyOfVariable(name)
		if key == "" || fromKubernetes.MatchString(variable) || slices.Contains(clusterIDVariables, name) && value == "" {
			continue
		}
		found = append(found, assignment{key, value, name})
	}
	slices.SortStableFunc(found, func(a, b assignment) int {
		return cmp.Or(cmp.Compare(strength(a.origin), strength(b.origin)), cmp.Compare(a.origin, b.origin))
	})
	return found
}

// keyOfVariable returns "" for a variable that is no setting.
func keyOfVariable(name string) string {
	if slices.Contains(clusterIDVariables, name) {
		return keyClusterID
	}
	if rest, ok := strings.CutPrefix(name, bitnamiVariablePrefix); ok {
		return bitnamiVariableToKey.Replace(strings.ToLower(rest))
	}
	if rest, ok := strings.CutPrefix(name, variablePrefix); ok && !forOtherPrograms.MatchString(name) {
		return variableToKey.Replace(strings.ToLower(rest))
	}
	return ""
}

// strength ranks the variables that may name one key. KAFKA_CFG_ wins, as it
// does in the one image that knows both forms.
func strength(name string) int {
	switch {
	case slices.Contains(clusterIDVariables, name):
		return 0
	case strings.HasPrefix(name, bitnamiVariablePrefix):
		return 2
	default:
		return 1
	}
}

// variableFor spells key in the style of the variable like.
func variableFor(key, like string) string {
	prefix := variablePrefix
	if strings.HasPrefix(like, bitnamiVariablePrefix) {
		prefix = bitnamiVariablePrefix
	}
	return prefix + strings.ToUpper(strings.ReplaceAll(key, ".", "_"))
}

// lookupVariable returns a variable's value, or "".
func lookupVariable(environ []string, name string) string {
	for _, variable := range slices.Backward(environ) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
