package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"highwater/internal/auth"
)

// bitnamiConfigDirs are where Bitnami's image finds certs/ and kafka_jaas.conf.
var bitnamiConfigDirs = []string{"/bitnami/kafka/config", "/opt/bitnami/kafka/config"}

// bitnamiFile returns the path of a file that is mounted as for Bitnami's image, or "".
func (c *Config) bitnamiFile(name string) string {
	for _, dir := range bitnamiConfigDirs {
		if path := filepath.Join(c.root, dir, name); c.container && mayExist(path) {
			return path
		}
	}
	return ""
}

// takeBitnami returns a variable's value, or the text of the file that its _FILE form names.
func (c *Config) takeBitnami(key string) (value, origin string, err error) {
	value, origin = c.take(key)
	if path, pathOrigin := c.take(key + ".file"); path != "" {
		value, err = readSecret(filepath.Join(c.root, path), key+".file")
		return value, pathOrigin, err
	}
	return value, origin, nil
}

// assume sets a key as Bitnami's image would, unless any source names it.
func (c *Config) assume(key, value string) {
	if _, given := c.givenAs(key); !given && value != "" {
		c.imply(key, value, originImage)
	}
}

func (c *Config) adoptBitnamiStores() error {
	password, origin, err := c.takeBitnami("certificate.password")
	if err != nil {
		return err
	}
	if password != "" {
		for _, key := range []string{keyKeyStorePassword, keyKeyPassword, keyTrustStorePassword} {
			c.imply(key, password, origin)
		}
	}
	if err := c.adoptBitnamiClientAuth("tls.client.auth", keyClientAuth); err != nil {
		return err
	}
	for _, name := range c.usableListeners() {
		from := "tls." + separatorsToDots.Replace(strings.ToLower(name)) + ".client.auth"
		if err := c.adoptBitnamiClientAuth(from, scopePrefix+name+"."+keyClientAuth); err != nil {
			return err
		}
	}

	storeType, _ := c.take("tls.type")
	extension := ".jks"
	if strings.EqualFold(storeType, "PEM") {
		extension = ".pem"
	}
	if path, origin := c.take("tls.truststore.file"); path != "" {
		c.imply(keyTrustStore, filepath.Join(c.root, path), origin)
	}
	store := c.bitnamiFile("certs/kafka.keystore" + extension)
	if store == "" || c.given[keyKeyStore] || c.given[keyInlineKey] {
		return nil
	}
	c.assume(keyClientAuth, "required")
	c.assume(keyTrustStore, c.bitnamiFile("certs/kafka.truststore"+extension))
	if extension == ".jks" {
		c.assume(keyKeyStore, store)
		return nil
	}
	for key, path := range map[string]string{keyInlineChain: store, keyInlineKey: strings.TrimSuffix(store, extension) + ".key"} {
		text, err := readSecret(path, key)
		if err != nil {
			return err
		}
		c.assume(key, text)
	}
	return nil
}

func (c *Config) adoptBitnamiClientAuth(from, to string) error {
	value, origin := c.take(from)
	if value == "" {
		return nil
	}
	s := mustFind(keyClientAuth)
	if err := s.Check(s.canonical(value)); err != nil {
		return invalid(from, "%w", err)
	}
	c.imply(to, s.canonical(value), origin)
	return nil
}

// account is a user that Bitnami's variables name.
type account struct{ name, password string }

// bitnamiAccounts reads a pair of variables. The image's default password is
// known to all, so here a user with no password is an error.
func (c *Config) bitnamiAccounts(namesKey, passwordsKey, defaultName string) (accounts []account, origin string, err error) {
	names, _, err := c.takeBitnami(namesKey)
	if err != nil {
		return nil, "", err
	}
	passwords, origin, err := c.takeBitnami(passwordsKey)
	if err != nil || names == "" && passwords == "" {
		return nil, "", err
	}
	split := func(list string) []string {
		isList := strings.HasSuffix(namesKey, "s")
		return strings.FieldsFunc(list, func(r rune) bool { return isList && strings.ContainsRune(",; \t\r\n", r) })
	}
	nameList, passwordList := split(cmp.Or(names, defaultName)), split(passwords)
	if len(nameList) != len(passwordList) {
		return nil, "", invalid(variableFor(passwordsKey, ""), "needs one password for each user in %s", variableFor(namesKey, ""))
	}
	for i, name := range nameList {
		accounts = append(accounts, account{name, passwordList[i]})
	}
	return accounts, origin, nil
}

func (c *Config) adoptBitnamiUsers() error {
	c.assume(keyJAASFile, c.bitnamiFile("kafka_jaas.conf"))
	clients, clientsOrigin, err := c.bitnamiAccounts("client.users", "client.passwords", "user")
	if err != nil {
		return err
	}
	brokers, brokersOrigin, err := c.bitnamiAccounts("inter.broker.user", "inter.broker.password", "user")
	if err != nil {
		return err
	}
	controllers, controllersOrigin, err := c.bitnamiAccounts("controller.user", "controller.password", "controller_user")
	origin := cmp.Or(clientsOrigin, brokersOrigin, controllersOrigin)
	if err != nil || origin == "" {
		return err
	}
	c.take("client.listener.name") // It chooses what the image's own tools connect to.
	c.assume(keyMechanisms, strings.Join(mechanisms, ","))

	var initial []string
	for _, listener := range c.usableListeners() {
		if !c.Protocol(listener).SASL() {
			continue
		}
		own, admitted := []account(nil), clients
		if c.isControllerName(listener) {
			own, admitted = controllers, nil
			c.assume(scopePrefix+listener+"."+keyMechanisms, c.String(keyControllerMechanism))
		} else if listener == c.interBroker || !c.IsBroker() {
			// Controllers dial brokers here, which they do not in Kafka.
			own, admitted = brokers, slices.Concat(clients, controllers)
		}
		admitted = slices.Concat(admitted, own)
		for _, mechanism := range c.Mechanisms(listener) {
			if c.String(keyJAASFile) == "" {
				c.imply(scopePrefix+listener+"."+mechanism+"."+keyJAAS, loginModule(mechanism, own, admitted), origin)
			}
			for _, a := range admitted {
				if user := fmt.Sprintf("%s=[name=%q,password=%q]", mechanism, a.name, a.password); mechanism != auth.Plain && !slices.Contains(initial, user) {
					initial = append(initial, user)
				}
			}
		}
	}
	if len(initial) > 0 {
		c.imply(keyInitialUsers, strings.Join(initial, ","), origin)
	}
	return nil
}

// loginModule writes JAAS text. own is who this node logs in as, if anybody.
func loginModule(mechanism string, own, admitted []account) string {
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace
	text := kafkaSecurity + "scram.ScramLoginModule required"
	if mechanism == auth.Plain {
		text = kafkaSecurity + "plain.PlainLoginModule required"
		for _, a := range admitted {
			text += ` "user_` + quote(a.name) + `"="` + quote(a.password) + `"`
		}
	}
	for _, a := range own {
		text += ` username="` + quote(a.name) + `" password="` + quote(a.password) + `"`
	}
	return text + ";"
}
