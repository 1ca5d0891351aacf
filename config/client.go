package config

import "fmt"

// ReadClientProperties reads the properties file of a Kafka client. Its keys
// come back in lower case.
func ReadClientProperties(path string) (map[string]string, error) {
	data, err := readSmallFile(path)
	if err != nil {
		return nil, err
	}
	decoded := make(map[string]any)
	if err := (propertiesFormat{}).Decode(data, decoded); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	properties := make(map[string]string, len(decoded))
	for key, value := range decoded {
		properties[key] = value.(string)
	}
	return properties, nil
}
