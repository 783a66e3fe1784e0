/* As real projects write them. */
#define Price unsigned long long

typedef unsigned short quantity_t;
typedef struct {
	int dummy;
} basket_t;

provider shop {
	probe opened();
	probe order__placed(quantity_t, char *item, signed char discount, Price);
	probe paid(basket_t *basket, int till) : (receipt_t *receipt);
};

#pragma D attributes Evolving/Evolving/Common provider shop provider
