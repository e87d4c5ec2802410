fn main() { precedent::tmp() }
