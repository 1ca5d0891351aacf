package config

import (
	"regexp"
	"strings"
)

// notASetting matches what follows KAFKA_ in the variables of the JVM, of
// Kafka's start scripts, and of a Kubernetes Service that is named kafka.
var notASetting = regexp.MustCompile(`^(VERSION|HOME|DEBUG|(.*_)?OPTS|(JMX|LOG4J|TOOLS_LOG4J|SERVICE)_.*|(.*_)?PORT_\d+_(TCP|UDP).*|PORT)$`)

// variableToKey undoes the spelling of a key in a variable's name.
var variableToKey = strings.NewReplacer("___", "-", "__", "_", "_", ".")

// parseEnviron returns the settings among environment variables.
func parseEnviron(environ []string) map[string]any {
	values := make(map[string]any)
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if key, ok := keyOfVariable(name); ok {
			values[key] = value
		} else if _, named := values[keyClusterID]; !named && isClusterIDVariable(name) && value != "" {
			values[keyClusterID] = value // The setting's own variable wins, in either order.
		}
	}
	return values
}

func keyOfVariable(name string) (string, bool) {
	rest, ok := strings.CutPrefix(name, "KAFKA_")
	if !ok || rest == "" || notASetting.MatchString(rest) || isClusterIDVariable(name) {
		return "", false
	}
	return variableToKey.Replace(strings.ToLower(rest)), true
}

func isClusterIDVariable(name string) bool {
	return name == "CLUSTER_ID" || name == "KAFKA_CLUSTER_ID"
}
