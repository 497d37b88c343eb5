def total(items):
    amount = 0
    for item in items:
        price = item["price"] - item.get("discount", 0)
        amount += price
    return amount
