fn main() { precedent::main() }
