// A String, a Vec and a panic.
fn take(stock: &Vec<i32>, index: usize) -> i32 {
    stock[index]
}

fn main() {
    let customer = String::from("Corner Books");
    let stock = vec![40, 25, 12];
    let label: &str = "pens";
    let spare = Some(3);
    println!("{customer} {label} {spare:?}");
    let left = take(&stock, 7);
    println!("{left}");
}
