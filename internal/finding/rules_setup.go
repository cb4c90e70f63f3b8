package finding

// These rules concern how a server is deployed or configured, not its code.
var setupRules = []Rule{}
